---
version: wavetank-1
name: "gemm"
architecture:
  ArchString: gfx950
  Xnack: false
  Sramecc: false
types:
  trans_A: T
  type_A: fp8
  scale_A: SingleScale
  scaleType_A: E8M0
  trans_B: N
  type_B: fp8
  scale_B: SingleScale
  scaleType_B: E8M0
  type_C: float
  type_D: float
  type_acc: float
  scaleBlockSize: 32
mac_m: 32
mac_n: 32
mac_k: 128
wave_m: 16
wave_n: 16
wave_k: 128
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
load_A: BufferToLDS
loadScale_A: BufferToVGPR
padLDS_A: [0, 0]
load_B: BufferToLDS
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
resultType: GEMM
M: 40
N: 30
K: 256
alpha: 1.5
beta: 0.25
padding: 16
scaleValue_A: 0.5
scaleValue_B: 4.0
kernelGenerate: 212729793
kernelAssemble: 49327872
numWarmUp: 3
numOuter: 1
numInner: 2
# These times come from a model, not from a card.
kernelExecute: [3345, 3345]
modelled: true
modelledCard: AMD Instinct MI355X
modelMedianError: 0.187
modelExtrapolated: false
checked: true
checkedSizes: [40, 30, 256]
correct: true
rnorm: 0.000000026298862
kernelName: gemm_fp8_fp8_tn
sgprCount: 23
vgprCount: 25
agprCount: 4
ldsBytes: 16384
...
