# House sales in Ames, Iowa, 2006 to 2010. The location and each column's role are inferred.
source: data/ames.csv
rows: 100000
class_column: Bldg_Type
output: ../out/ames
