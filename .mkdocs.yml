site_name: morphotex
site_dir: build/site
theme: readthedocs
exclude_docs: |
  figures/*.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            heading_level: 3
            show_source: false
nav:
  - index.md
  - Guides:
      - installing.md
      - classifying.md
      - searching.md
      - duplicates.md
      - measuring.md
      - filtering.md
      - inspecting.md
      - segmenting.md
      - evaluating.md
      - pictures.md
      - estimators.md
      - large-collections.md
      - migrating.md
      - oracle.md
  - Examples:
      - examples/classifying.md
      - examples/search.md
      - examples/duplicates.md
      - examples/filtering.md
      - examples/inspecting.md
      - examples/segmenting.md
      - examples/measuring.md
      - examples/texture-paper.md
      - examples/spectra-paper.md
  - Methods:
      - papers.md
      - methods/bif.md
      - methods/pooling.md
      - methods/classifiers.md
      - methods/lrc.md
      - methods/texture-default.md
      - methods/trees.md
      - methods/spectra.md
      - methods/mser.md
      - methods/grey-scale.md
      - methods/local-spectra.md
      - methods/objects.md
      - methods/voting.md
      - methods/search-default.md
      - methods/inverted-file.md
      - methods/surfaces.md
  - Measurements:
      - performance.md
      - accuracy.md
      - texture-paper.md
      - spectra-paper.md
      - data.md
  - Reference:
      - api.md
      - inputs.md
      - commands.md
      - storage.md
      - architecture.md
      - changelog.md
