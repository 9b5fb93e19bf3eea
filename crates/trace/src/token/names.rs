//! The names of tokens and of their fields.

/// Declares an enum whose variants each have a printed name and a description.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident $name:literal $about:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $(#[doc = $about] $variant,)*
        }

        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in a listing of tokens.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

named! {
    /// What a token reports. No generation has every kind.
    Kind {
        ValuInst "VALU_INST" "A one-cycle vector instruction was issued.",
        Inst "INST" "An instruction was issued. On gfx9: the type of one that an ISSUE announced.",
        ImmOne "IMMEDONE" "One wave finished an instruction that needs no unit, such as a wait.",
        Immediate "IMMEDIATE" "Several waves finished an instruction that needs no unit.",
        WaveReady "WAVE_READY" "Waves could have issued, but did not.",
        Issue "ISSUE" "gfx9: what each wave of a SIMD did in one round.",
        NewPc "NEW_PC" "Where an indirect jump or a return from a trap went. INST_PC on gfx9.",
        AluExec "ALU_EXEC" "An operation reached an ALU.",
        MemExec "MEM_EXEC" "An operation reached LDS or the vector memory unit.",
        WaveStart "WAVE_START" "A wave was launched, saved or restored.",
        WaveStartExt "WAVE_START_EXT" "A WAVE_START with more fields.",
        WaveAlloc "WAVE_ALLOC" "Resources were set aside for a wave.",
        WaveEnd "WAVE_END" "A wave ended.",
        ShaderData "SHADER_DATA" "`s_ttracedata` wrote a word.",
        ShaderDataShort "SHADER_DATA_SHORT" "`s_ttracedata_imm` wrote a byte.",
        ExecPopcount1 "EXEC_POPCOUNT1" "The active lanes of a wave that wrote EXEC.",
        ExecPopcount3 "EXEC_POPCOUNT3" "The active lanes of three waves that wrote EXEC.",
        LdsConfig "LDS_CONFIG" "How two WGPs split their LDS.",
        UtilCounter "UTIL_COUNTER" "A sample of how busy the buses are.",
        Perf "PERF" "gfx9: a sample of four performance counters.",
        Misc "MISC" "Stalls of the trace itself, context saves and the like.",
        Event "EVENT" "A flush or another event of the command processor.",
        EventSync "EVENT_SYNC" "An event that the shader engines share.",
        EventCs "EVENT_CS" "gfx9: an event of a compute queue.",
        EventGfx1 "EVENT_GFX1" "gfx9: an event of the second graphics queue.",
        Reg "REG" "A register was accessed.",
        RegCs "REG_CS" "gfx9: a compute register was written.",
        RegInit "REG_INIT" "A kernel or a draw was launched.",
        Header "HEADER" "The settings of the capture.",
        Nop "NOP" "Padding.",
        Time "TIME" "A short quiet spell.",
        MediumTime "MEDIUM_TIME" "MI400: a longer quiet spell.",
        Timestamp "TIMESTAMP" "A long quiet spell, a loss of packets or a realtime sample.",
        Unknown "UNKNOWN" "Bits that start no known token.",
    }
}

named! {
    /// A field of a token.
    Field {
        Slot "wid" "The wave's slot in its SIMD.",
        Code "code" "What sort of instruction it was.",
        Mask "mask" "Bit n stands for slot n.",
        Status "status" "Two bits for each slot: 1 stalled, 2 issued, 3 finished an immediate instruction.",
        Select "sel" "A position in the [`WaveFifo`](super::WaveFifo), and a time.",
        Wave64High "w64h" "The second half of a wave64 instruction.",
        Tp "tp" "Unexplained; it affects no record.",
        Source "src" "Which unit was reached.",
        Pc "pc" "An address, in 4-byte words.",
        Error "err" "An error flag; it affects no record.",
        Sa "sa" "The shader array.",
        Cu "cu" "The CU, or from gfx10 on the WGP, within its shader array.",
        Simd "simd" "The SIMD within its CU.",
        Queue "queue" "The hardware queue.",
        Pipe "pipe" "The pipe of the micro engine.",
        Me "me" "The micro engine. gfx9 register writes hold it inverted.",
        Dispatcher "dispatcher" "Which dispatcher launched the wave.",
        Count "count" "Counts the wave's threads, or marks a context switch.",
        Workgroup "wgid" "The workgroup's slot.",
        ExtLds "extlds" "The extension describes LDS, not the workgroup.",
        Last "last" "The last wave of its workgroup.",
        DynamicVgprs "dynvgpr" "The wave allocates its VGPRs as it runs.",
        Exec "exec" "The data is a count of active lanes.",
        Trap "sdt" "Nonzero when the trap handler wrote the data.",
        Lanes "lanes" "The number of active lanes.",
        Vector "va" "A vector instruction wrote EXEC.",
        Slot2 "wid2" "[`Field::Slot`] of the second wave.",
        Lanes2 "lanes2" "[`Field::Lanes`] of the second wave.",
        Vector2 "va2" "[`Field::Vector`] of the second wave.",
        Slot3 "wid3" "[`Field::Slot`] of the third wave.",
        Lanes3 "lanes3" "[`Field::Lanes`] of the third wave.",
        Vector3 "va3" "[`Field::Vector`] of the third wave.",
        Split "split" "How the WGP's memory is split between LDS and cache.",
        Cu2 "cu2" "The second WGP.",
        Split2 "split2" "[`Field::Split`] of the second WGP.",
        Bank "bank" "Which four counters these are.",
        Counter0 "c0" "The first count.",
        Counter1 "c1" "The second count.",
        Counter2 "c2" "The third count.",
        Counter3 "c3" "The fourth count.",
        Type "type" "The subtype. For a gfx9 MISC, one of [`misc`].",
        Id "id" "Which event or counter it is.",
        Stage "stage" "The shader stage.",
        BottomOfPipe "bop" "The event reached the bottom of the pipe.",
        Spm "spm" "Streaming counters were sampled. On gfx10: packets were lost.",
        Rinse "rinse" "The caches were rinsed.",
        Save "save" "The running waves are about to be saved.",
        StallBegin "ttbegin" "The trace began to hold up the shader.",
        StallEnd "ttend" "The trace stopped holding up the shader.",
        DidtBegin "didtbegin" "Power throttling began.",
        DidtEnd "didtend" "Power throttling ended.",
        ClusterFirst "clf" "The next launch is the first of its cluster.",
        ClusterLast "cll" "The next launch is the last of its cluster.",
        Cluster "clid" "The cluster's id.",
        Address "addr" "The register.",
        Data "data" "The value written or sampled.",
        Compute "cs" "The register is a compute register.",
        Dropped "rdp" "The register access before this one was dropped.",
        Context "context" "The graphics context.",
        Class "class" "The register's class; 3 is userdata.",
        Privileged "priv" "The access was privileged.",
        Write "write" "The access was a write.",
        Vmid "vmid" "The address space.",
        Sync "sync" "Ties a launch to its other shader engines.",
        Value "value" "Cycles, or a sample of a clock.",
        Realtime "rt" "The value samples the realtime clock.",
        PacketLost "pl" "Packets were lost.",
        Tl "tl" "Unexplained; it affects no record.",
        Tag "tag" "Marks a gfx9 header.",
        Version "TT Version" "The format's version. On gfx9, the chip.",
        SimdMask "simds" "The traced SIMDs.",
        Engine "se" "The shader engine.",
        Dsimd "DSIMD" "The traced SIMD.",
        Dwgp "DWGP" "The traced WGP.",
        Dsa "DSA" "The traced shader array.",
        Nsa "NSA" "The number of shader arrays, less one.",
        Nwgp "NWGP" "The number of WGPs in each.",
        Wsm "WSM" "The mode of WAVE_START tokens.",
        Ucf "UCF" "The format of UTIL_COUNTER tokens.",
        DpRate "DPRate" "Sets the cycles of a double-precision instruction.",
        Wv20 "WV20" "A SIMD has 20 wave slots.",
        Derate "derate" "Multiplies the cycles of slow double-precision instructions.",
        Mode "mode" "The trace's mode.",
        Excluded "tokexc" "Tokens left out of the stream.",
        Options "options" "Further switches of the capture; they affect no record.",
        DoubleBuffered "dbl" "The capture swapped between two buffers.",
        ExcludeBarrierWait "exbarw" "`s_barrier_wait` may have no token.",
        Trans2 "trans2" "A transcendental takes 2 cycles, not 4.",
    }
}

/// The values of [`Field::Type`] in a gfx9 MISC.
pub mod misc {
    /// Only time passes.
    pub const TIME: u64 = 0;
    /// A long quiet spell; a TIMESTAMP soon says how long.
    pub const TIME_RESET: u64 = 1;
    /// The hardware dropped tokens.
    pub const PACKET_LOST: u64 = 2;
    /// The trace began to hold up the shader.
    pub const STALL_BEGIN: u64 = 4;
    /// The trace stopped holding up the shader.
    pub const STALL_END: u64 = 5;
    /// The running waves are about to be saved.
    pub const SAVE_CONTEXT: u64 = 6;
}
