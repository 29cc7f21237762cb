description: A Cortex-M7 with tightly coupled memory and slower system RAM
alignment: 16
kernels: cmsis-nn-dsp
memories:
  - {name: dtcm, capacity: 48KiB, reserve: 4KiB}   # the reserve is for the stack
  - {name: sram, capacity: 256KiB}
