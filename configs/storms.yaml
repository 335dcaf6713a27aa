# Positions of Atlantic storms, 1975 to 2022. Under `synth-assets ui` it runs every night and when the source changes.
source: data/storms.csv.gz
privacy: {unit: name}  # a storm fills many rows, so thresholds count storms
class_column: status
output: ../out/storms
schedule: "0 3 * * *"
watch: true
