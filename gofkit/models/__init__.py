"""Models for one variable, and the distributions that fitting them gives.

Start with `distribution` and `model`. `lookup` turns what a user gives as `dist=` into one of three models:

- `family_model` fits a `family`, which is `builtin`, with `estimators` in closed form, or `from_scipy`;
- `mixture` is a mixture of normals;
- `user_model` wraps a user's object, and `custom` makes such an object from three functions.

Where no formula serves, `newton` maximises the `likelihood` in `coordinates` that have no units.
"""
