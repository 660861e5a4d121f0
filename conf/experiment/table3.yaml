# @package _global_
# A cell of table 3 of Mollaysa et al. (2017). corpus= picks the row, and reg= the column.
defaults:
  - mollaysa/text
