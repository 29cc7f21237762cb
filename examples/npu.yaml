description: An NPU for convolutions, with a CPU for everything else
alignment: 64
devices:
  - name: npu
    ops: [Conv, Relu, Add]
    scratch:
      Conv: elem * cin * kh * win   # a buffer of kh input rows
  - name: cpu
memories:
  - {name: npu_sram, device: npu, capacity: 8MiB}
  - {name: dram, device: cpu}
