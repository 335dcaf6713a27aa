# For `dagster dev` in this folder: one group of assets for each config in configs/.
load_from:
  - python_module:
      module_name: synth_assets.pipeline.location
      location_name: synth_assets
