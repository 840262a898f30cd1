"""Models for one variable, and the distributions that fitting them gives.

Start with `distribution` and `model`. `lookup` turns what a user gives as `dist=` into one of three models:

- `family_model` fits a `family`, which is `builtin` or comes `from_scipy`;
- `mixture` is a mixture of normals;
- `custom` wraps a user's object, or makes one from three functions.

Where no formula serves, `newton` maximises the `likelihood` in `coordinates` that have no units.
"""
