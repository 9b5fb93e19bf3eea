use wavetank_isa::wait::Counter::{self, *};
use wavetank_isa::wait::{Stream, Wait, WaitCounters};

use crate::{gpu, try_decode};

/// A counter and how far it moves: up by issues, or down by completions.
type Event = (Counter, i8);

fn after(name: &str, events: &[Event]) -> WaitCounters {
    let mut counters = WaitCounters::new(gpu(name));
    for &(counter, change) in events {
        (0..change).for_each(|_| counters.issue(counter, 1));
        (change..0).for_each(|_| counters.complete(counter, 1));
    }
    counters
}

/// Checks every counter that is not zero after the events.
#[track_caller]
fn expect(name: &str, events: &[Event], expected: &[(Counter, u8)]) {
    let counters = after(name, events);
    let values = Counter::ALL.into_iter().map(|counter| (counter, counters.get(counter)));
    assert_eq!(values.filter(|value| value.1 != 0).collect::<Vec<_>>(), expected);
}

fn wait(thresholds: &[(Counter, u8)]) -> Wait {
    thresholds.iter().fold(Wait::default(), |wait, &(counter, threshold)| wait.until(counter, threshold))
}

#[test]
fn issue_raises_a_counter_and_completion_lowers_it() {
    expect("gfx942", &[(Load, 1)], &[(Load, 1)]);
    expect("gfx942", &[(Load, 2)], &[(Load, 2)]);
    expect("gfx942", &[(Load, 2), (Load, -1)], &[(Load, 1)]);
    expect("gfx942", &[(Lgkm, 1)], &[(Lgkm, 1)]);
    expect("gfx942", &[(Export, 1)], &[(Export, 1)]);
    expect("gfx1100", &[(Store, 1)], &[(Store, 1)]);
    expect("gfx1201", &[(Store, 1)], &[(Store, 1)]);
    expect("gfx1201", &[(Load, 1)], &[(Load, 1)]);
    expect("gfx1250", &[(Tensor, 1)], &[(Tensor, 1)]);
}

#[test]
fn the_split_counters_each_move_lgkmcnt() {
    expect("gfx1201", &[(Ds, 1)], &[(Lgkm, 1), (Ds, 1)]);
    expect("gfx1201", &[(Km, 1)], &[(Lgkm, 1), (Km, 1)]);
    expect("gfx1201", &[(Ds, 1), (Ds, -1)], &[]);
    expect("gfx1201", &[(Km, 1), (Km, -1)], &[]);
    expect("gfx1201", &[(Ds, 1), (Km, 1)], &[(Lgkm, 2), (Ds, 1), (Km, 1)]);
    expect("gfx1201", &[(Ds, 1), (Km, 1), (Ds, -1)], &[(Lgkm, 1), (Km, 1)]);
}

#[test]
fn a_counter_never_wraps() {
    expect("gfx942", &[(Load, 100)], &[(Load, 63)]);
    expect("gfx942", &[(Lgkm, 100), (Load, -1)], &[(Lgkm, 15)]);
    expect("gfx942", &[(Store, 1), (Tensor, 1)], &[]);
    assert_eq!([14, 15].map(|count| after("gfx942", &[(Lgkm, count)]).is_full(Lgkm)), [false, true]);
}

#[test]
fn a_wait_passes_when_every_named_counter_is_at_or_below_its_threshold() {
    assert!(after("gfx942", &[]).satisfy(&wait(&[])));
    assert!(!after("gfx942", &[(Load, 1)]).satisfy(&wait(&[(Load, 0)])));
    assert!(after("gfx942", &[(Load, 2)]).satisfy(&wait(&[(Load, 2)])));
    assert!(!after("gfx1201", &[(Ds, 1)]).satisfy(&wait(&[(Ds, 0)])));
    assert!(!after("gfx1250", &[(Tensor, 1)]).satisfy(&wait(&[(Tensor, 0)])));
    assert!(!after("gfx942", &[(Load, 1)]).satisfy(&wait(&[(Load, 0), (Lgkm, 0)])));
    assert!(after("gfx942", &[(Load, 1), (Load, -1)]).satisfy(&wait(&[(Load, 0), (Lgkm, 0)])));
}

#[test]
fn wait_instructions_decode_in_every_generation() {
    let everything = [Load, Store, Sample, Bvh, Export, Ds, Km].map(|counter| (counter, 0));
    for (name, word, thresholds) in [
        ("gfx942", 0xbf8c_4271, &[(Load, 17), (Lgkm, 2)][..]),
        ("gfx942", 0xbf8c_cf1f, &[(Export, 1)]),
        ("gfx1030", 0xbf8c_6171, &[(Load, 17), (Lgkm, 33)]),
        ("gfx1100", 0xbf89_4617, &[(Load, 17), (Lgkm, 33)]),
        ("gfx1100", 0xbc7c_0003, &[(Store, 3)]), // s_waitcnt_vscnt null, 3
        ("gfx1201", 0xbfc8_0203, &[(Load, 2), (Ds, 3)]),
        ("gfx1201", 0xbfc9_3f00, &[(Ds, 0)]), // s_wait_storecnt_dscnt with storecnt all ones
        ("gfx1201", 0xbfc7_0000, &[(Km, 0)]),
        ("gfx1201", 0xbfc7_001f, &[]),         // s_wait_kmcnt 31
        ("gfx1201", 0xbf8a_0000, &everything), // s_wait_idle
        ("gfx1201", 0xbf89_17f7, &everything), // s_waitcnt vmcnt(5)
        ("gfx1250", 0xbfcb_0001, &[(Tensor, 1)]),
        ("gfx1250", 0xbfc5_0000, &[(Translation, 0)]),
    ] {
        let instruction = try_decode(name, &[word]).unwrap();
        assert_eq!(instruction.wait(), Some(wait(thresholds)), "{instruction}");
    }
    // s_waitcnt_depctr waits for the ALU, not for a counter.
    assert_eq!(try_decode("gfx1100", &[0xbf88_0000]).unwrap().wait(), None);
}

#[test]
fn instructions_count_on_their_generations_counters() {
    let (loads, stores, lds) = (Some(Stream::Loads), Some(Stream::Stores), Some(Stream::Lds));
    let translation = (Translation, 1, None);
    for (name, words, mnemonic, expected) in [
        ("gfx942", &[0x3802_0702][..], "v_addc_co_u32", &[][..]),
        ("gfx942", &[0xdd08_8000, 0x007f_0402], "global_atomic_add", &[(Load, 1, loads)]),
        ("gfx942", &[0xdc50_0000, 0x0100_0002], "flat_load_dword", &[(Load, 1, None), (Lgkm, 1, None)]),
        ("gfx942", &[0xd86c_0000, 0x0100_0002], "ds_read_b32", &[(Lgkm, 1, lds)]),
        ("gfx942", &[0xc004_0002, 6], "s_load_dwordx2", &[(Lgkm, 2, None)]),
        ("gfx1100", &[0xdc6a_0000, 0x007c_0200], "global_store_b32", &[(Store, 1, stores)]),
        ("gfx1100", &[0xdcd6_4000, 0x017c_0402], "global_atomic_add_u32", &[(Load, 1, loads)]),
        ("gfx1100", &[0xdcd6_0000, 0x007c_0402], "global_atomic_add_u32", &[(Store, 1, stores)]),
        ("gfx1100", &[0xf06c_0100, 0x0800_0001], "image_sample", &[(Load, 1, Some(Stream::Samples))]),
        ("gfx1100", &[0xbe80_4c80], "s_sendmsg_rtn_b32", &[(Lgkm, 2, None)]),
        ("gfx1201", &[0xec06_807c, 0x0100_0000, 0], "flat_store_b32", &[(Store, 1, stores), (Ds, 1, lds)]),
        ("gfx1201", &[0xf400_0000, 0xf800_0000], "s_load_b32", &[(Km, 1, None)]),
        ("gfx1201", &[0xee0a_c07c, 0, 0], "global_inv", &[(Load, 1, loads)]),
        ("gfx1201", &[0xee0b_007c, 0, 0], "global_wb", &[(Store, 1, stores)]),
        ("gfx1201", &[0xe446_c000, 0x0400_0000, 1], "image_sample", &[(Sample, 1, Some(Stream::Samples))]),
        ("gfx1250", &[0xee18_007c, 1, 2], "global_load_async_to_lds_b32", &[(Async, 1, loads), translation]),
        ("gfx1250", &[0xee17_407c, 0, 0], "global_prefetch_b8", &[]),
        (
            "gfx1250",
            &[0xd071_0001, 0x7c00_0000, 0x7c7c_0400],
            "tensor_load_to_lds",
            &[(Tensor, 1, Some(Stream::Tensors))],
        ),
    ] {
        let instruction = try_decode(name, words).unwrap();
        let counts: Vec<_> = instruction.counts().map(|count| (count.counter, count.amount, count.stream)).collect();
        assert_eq!((instruction.mnemonic(), &counts[..]), (mnemonic, expected), "{name}");
    }
}
