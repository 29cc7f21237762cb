alignment: 16
devices:
  - {name: npu, ops: [Conv, MatMul, Relu]}
  - {name: cpu}
memories:
  - {name: npu_sram, device: npu}
  - {name: sram, device: cpu, capacity: 256KiB}
  - {name: psram, device: cpu}
