# @package trainer
# Each fit's learning curve for `tensorboard --logdir RUN/lightning_logs`. Needs fsreg[tensorboard].
logger: tensorboard
