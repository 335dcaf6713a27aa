from synth_assets.cli import main

main()
