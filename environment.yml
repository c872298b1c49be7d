# conda env create -f environment.yml && conda activate llama-labbook
name: llama-labbook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - llama.cpp=*=cpu*
  - beautifulsoup4>=4.12
  - filelock>=3.12
  - gguf>=0.16
  - ipykernel>=6.29
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbconvert>=7.16.5
  - numba>=0.62
  - numpy>=2
  - pandas>=2.2.2
  - papermill>=2.6
  - platformdirs>=4
  - rich>=13.7
  - scipy>=1.13
  - seaborn>=0.13.2
  - tqdm>=4.66
  - typer>=0.16
  - hypothesis
  - markdown-it-py
  - mypy
  - psutil
  - pytest
  - pytest-xdist
  - ruff
  - pip
  - pip:
      - import-linter
      - --editable .
