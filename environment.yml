# conda env create -f environment.yml && conda activate gofkit
# To grade on Linux, add the sandbox, which exists for no other system: conda install -c conda-forge bubblewrap
name: gofkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - ipykernel>=7.4
  - ipywidgets>=8.1
  - jinja2>=3.1
  - joblib>=1.4
  - jupyterlab>=4.3
  - make
  - matplotlib-base>=3.10
  - numba>=0.61
  - numpy>=2.0.1
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - pip
  - psutil>=5.9
  - scipy>=1.15
  - seaborn-base>=0.13.2
  - statsmodels>=0.14.4
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip:
      - -e .[book,course,dask,test]
