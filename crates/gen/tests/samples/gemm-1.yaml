---
version: wavetank-1
name: "gemm"
architecture:
  ArchString: gfx942
  Xnack: false
  Sramecc: false
types:
  trans_A: T
  type_A: half
  scale_A: None
  scaleType_A: None
  trans_B: N
  type_B: half
  scale_B: None
  scaleType_B: None
  type_C: float
  type_D: float
  type_acc: float
  scaleBlockSize: 32
mac_m: 32
mac_n: 32
mac_k: 32
wave_m: 16
wave_n: 16
wave_k: 16
wave_b: 1
workgroup_size_x: 128
workgroup_size_y: 2
workgroupMappingDim: -1
workgroupMappingValue: -1
workgroupRemapXCCValue: -1
ldsBuffers: 2
prefetchInFlight: 1
prefetchLDSFactor: 1
numWGs: -1
schedulerSeed: 0
load_A: BufferToLDSViaVGPR
loadScale_A: BufferToVGPR
padLDS_A: [0, 0]
load_B: BufferToLDSViaVGPR
loadScale_B: BufferToVGPR
padLDS_B: [0, 0]
store: VGPRToGlobalMemoryWithBuffer
swizzleScale: false
accumulators: AGPR
workgroupRemapXCC: false
prefetch: true
prefetchScale: true
prefetchMixMemOps: true
betaInFma: true
streamK: None
scheduler: Priority
schedulerCost: LinearWeighted
allocator: PerfectFit
assertions: NoOp
...
