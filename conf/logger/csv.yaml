# @package trainer
# Each fit's learning curve as a metrics.csv, under lightning_logs/ in the run's folder.
logger: csv
