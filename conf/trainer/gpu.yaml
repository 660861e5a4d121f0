accelerator: gpu
devices: 1
