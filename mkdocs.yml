site_name: FunSearch
theme: readthedocs
exclude_docs: "*.py\n__pycache__/"
markdown_extensions: [tables]
nav:
  - Getting started: index.md
  - Choosing a model: models.md
  - How the search works: search.md
  - Prompts in full: prompts.md
  - Search programs: search-programs.md
  - Search under a symmetry: symmetry.md
  - Steering a run: steering.md
  - Instances and validation: instances.md
  - Publishing a result: publishing.md
  - Tuning constants: tuning.md
  - Reports: reports.md
  - Many machines: cluster.md
  - Writing a problem: problems.md
  - DeepMind-style specs: specs.md
  - Writing a backend: backends.md
  - Python API: python.md
  - Commands: commands.md
  - Settings: settings.md
  - The sandbox: sandbox.md
  - The run store: store.md
  - Benchmarks: benchmarks.md
  - Architecture: architecture.md
