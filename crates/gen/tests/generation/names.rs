//! Every variant prints and parses by the name that rocRoller gives it.

use wavetank_gen::compatibility::*;
use wavetank_gen::graph::*;
use wavetank_gen::*;

macro_rules! names {
    ($($enumeration:ident: $($variant:ident $(= $text:literal)?)+;)+) => {
        #[test]
        fn variants_print_and_parse() {$(
            let all = [$(($enumeration::$variant, [$($text,)? stringify!($variant)][0])),+];
            assert_eq!(all.len(), $enumeration::ALL.len(), stringify!($enumeration));
            for (variant, name) in all {
                assert_eq!((variant.to_string().as_str(), name.parse()), (name, Ok(variant)));
            }
            assert!("Count".parse::<$enumeration>().unwrap_err().to_string().contains(all[0].1));
        )+}
    };
}

names! {
    AlgebraicProperty: Commutative Associative;
    AllocationState: Unallocated Allocated Freed NoAllocation Error;
    AllocatorScheme: FirstFit PerfectFit;
    ArgumentType: Value Size Stride;
    AssemblerType: InProcess Subprocess;
    AssertOpKind: NoOp MemoryViolation STrap;
    CacheStatus: Invalid Partial Valid;
    Category: Arithmetic Comparison Logical Conversion Value;
    CostFunction: None Uniform MinNops WaitCntNop LinearWeighted;
    DataDirection: ReadOnly="read_only" WriteOnly="write_only" ReadWrite="read_write";
    DataType: Float Double ComplexFloat ComplexDouble Half Halfx2 BFloat16 BFloat16x2 FP8 FP8x4 BF8 BF8x4 Int8x4
        Int8 Int16 Int32 Int64 Raw32 UInt8x4 UInt8 UInt16 UInt32 UInt64 Bool Bool32 Bool64 E8M0 E8M0x4 E5M3 E5M3x4
        E4M3 E4M3x4 None FP6 BF6 FP4;
    Dependency: None SCC VCC Branch M0;
    Direction: Upstream Downstream;
    EdgeType: CoordinateTransform DataFlow Any;
    ElementType: Node Edge;
    EvaluationTime: Translate KernelLaunch KernelExecute;
    GPUArchitectureGFX: UNKNOWN="gfxunknown" GFX908="gfx908" GFX90A="gfx90a" GFX942="gfx942" GFX1012="gfx1012"
        GFX1030="gfx1030" GFX1200="gfx1200" GFX1201="gfx1201" GFX1250="gfx1250" GFX950="gfx950" GFX1100="gfx1100";
    GeneratorState: NoValue HasValue HasRange HasRangeValue HasCopiedValue;
    GraphModification: DeleteElement AddElement SetElement;
    LayoutType: SCRATCH MATRIX_A MATRIX_B MATRIX_ACCUMULATOR None;
    LogLevel: None Critical Error Warning Terse Info Verbose Debug Trace;
    MemoryDirection: Load Store;
    MemoryKind: Global Scalar Local Buffer Buffer2LDS;
    MemoryType: Global LDS AGPR VGPR WAVE WAVE_LDS WAVE_SPLIT WAVE_Direct2LDS WAVE_SWIZZLE WAVE_FROM_GLOBAL Literal
        None;
    NaryArgument: DEST LHS RHS LHS_SCALE RHS_SCALE;
    NodeOrdering: LeftFirst LeftInBodyOfRight Undefined RightInBodyOfLeft RightFirst;
    PointerType: Value PointerLocal PointerGlobal Buffer TDM;
    RegisterLiveState: Dead=" " Write="^" Read="v" ReadWrite="x" Live=":" Allocated="_";
    RegisterType: Literal Scalar="SGPR" Vector="VGPR" Accumulator="ACCVGPR" LocalData="LDS" Label NullLiteral SCC M0
        VCC VCC_LO VCC_HI EXEC EXEC_LO EXEC_HI;
    ScaleMode: None SingleScale Separate Inline;
    SchedulerProcedure: Sequential RoundRobin Random Cooperative Priority;
    SeedMode: Default PerThread;
}

#[test]
fn each_architecture_selects_its_multiplies() {
    assert_eq!(GPUArchitectureGFX::UNKNOWN.target(), None);
    for architecture in &GPUArchitectureGFX::ALL[1..] {
        let kernel = super::generate(&format!("{} arch={architecture} mac_k=-1", super::SMALL)).unwrap().kernel;
        let expected = match &architecture.name()[3..5] {
            "10" => "v_fmac_f32",
            "11" | "12" => "v_wmma_f32",
            _ => "v_mfma_f32",
        };
        assert!(
            Some(kernel.target()) == architecture.target() && kernel.assembly().contains(expected),
            "{architecture}"
        );
    }
}
