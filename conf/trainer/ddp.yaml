# Each batch is shared among this many GPUs or, where there is none, processes.
accelerator: auto
strategy: ddp
devices: 2
