//! Fills in what a tuning leaves open, to suit the target and the types.

use wavetank_isa::{Family, Generation};

use super::atom::Atom;
use super::problem::{Contraction, Problem};
use crate::error::{Result, require};
use crate::target::Gpu;
use crate::{CostFunction, Error, MemoryType, ScaleMode, SchedulerProcedure, StreamK, Tuning};

/// The matrix instruction that a tuning names, or else the best that divides its tile.
pub fn atom(gpu: &Gpu, contraction: &Contraction, tuning: &Tuning) -> Result<Atom> {
    let thread_tiles = contraction
        .sides
        .iter()
        .any(|side| matches!(tuning.route_of(side.factor.tensor).memory, MemoryType::VGPR | MemoryType::LDS));
    let mut atoms = if thread_tiles { vec![] } else { Atom::matrix_instructions(gpu, contraction.operands) };
    match Atom::plain(gpu, contraction.operands) {
        Ok(plain) => atoms.push(plain),
        Err(error) if atoms.is_empty() => return Err(error),
        Err(_) => {}
    }
    let named = |atom: &&Atom| (0..3).all(|axis| tuning.instruction[axis].is_none_or(|size| size == atom.shape[axis]));
    let divides = |atom: &&Atom| {
        let waves = |axis: usize| tuning.waves.get(axis).copied().flatten().unwrap_or(1);
        let fits = |axis: usize| tuning.tile[axis].is_none_or(|size| size % (atom.shape[axis] * waves(axis)) == 0);
        atom.mnemonic.is_some() && (0..3).all(fits)
    };
    let atom = atoms.iter().filter(named).find(divides).or_else(|| atoms.iter().find(named)).ok_or_else(|| {
        let asked = tuning.instruction.map(|size| size.map_or("?".to_owned(), |size| size.to_string())).join("x");
        let shapes: Vec<_> = atoms.iter().map(|atom| atom.shape.map(|size| size.to_string()).join("x")).collect();
        let ([a, b], processor) = (contraction.operands.types, gpu.processor);
        Error::Unsupported(format!(
            "{processor} has no {asked} instruction for {a} by {b}; it has {}",
            shapes.join(", ")
        ))
    })?;
    atom.check_scales(gpu)?;
    Ok(atom.clone())
}

/// Complete tunings that agree with `given`, the best first. A later one is for when the earlier do not fit.
pub fn tunings(gpu: &Gpu, problem: &Problem<'_>, given: &Tuning) -> Result<Vec<Tuning>> {
    let limited = |what: &str, values: &[Option<u32>], limit: u32| {
        let bad = values.iter().flatten().find(|value| !(1..=limit).contains(value));
        bad.map_or(Ok(()), |bad| Err(Error::Limit(format!("{what} is from 1 to {limit}, not {bad}"))))
    };
    limited("a side of a tile", &given.tile, 1024)?;
    limited("the number of waves along a side", &given.waves, 1024 / gpu.lanes)?;
    limited("the number of LDS buffers", &[given.lds_buffers], 4)?;
    limited("the prefetch, unless it is off,", &[given.prefetch.filter(|&steps| steps > 0)], 4)?;
    limited("the number of Stream-K's workgroups", &[given.workgroups], 1 << 16)?;
    limited("the number of chiplets", &[given.chiplets], 64)?;
    limited("the workgroup mapping", &[given.workgroup_mapping.map(|mapping| mapping.1)], 1 << 12)?;
    let axis = given.workgroup_mapping.map_or(0, |mapping| mapping.0);
    require!(axis < 2, Invalid, "workgroups are mapped along axis 0 or 1, not {axis}");

    let weighs = matches!(given.scheduler, SchedulerProcedure::Cooperative | SchedulerProcedure::Priority);
    require!(
        !weighs || given.cost != CostFunction::None,
        Invalid,
        "the {} scheduler needs a cost function",
        given.scheduler
    );
    let Some(contraction) = &problem.contraction else { return Ok(vec![given.clone()]) };

    let (atom, result) = (atom(gpu, contraction, given)?, problem.command.stores[0].0);
    let mut tuning = given.clone();
    tuning.instruction = atom.shape.map(Some);
    let (plain, cdna) = (atom.mnemonic.is_none(), gpu.generation() == Generation::Gfx9);
    let prefetch = *tuning.prefetch.get_or_insert(1);
    let mut default_route = |tensor, memory| {
        let route = tuning.routes.entry(tensor).or_insert(MemoryType::None.into());
        route.memory = if route.memory == MemoryType::None { memory } else { route.memory };
    };
    for side in &contraction.sides {
        let transfers = gpu.is(Family::Gfx950) && side.factor.mode != ScaleMode::Inline && side.data.bits != 6;
        let memory = match given.route_of(side.factor.tensor).padding {
            _ if plain => MemoryType::LDS,
            None if transfers && prefetch > 0 => MemoryType::WAVE_Direct2LDS,
            _ => MemoryType::WAVE_LDS,
        };
        default_route(side.factor.tensor, memory);
        if matches!(side.factor.mode, ScaleMode::Separate | ScaleMode::Inline) {
            default_route(side.factor.scales, MemoryType::WAVE);
        }
    }
    default_route(result, if plain { MemoryType::VGPR } else { MemoryType::WAVE });
    if tuning.accumulators == MemoryType::None {
        let agprs = gpu.processor.capabilities().agprs && !plain;
        tuning.accumulators = if agprs { MemoryType::AGPR } else { MemoryType::VGPR };
    }
    let exchanged = tuning.routes.values().any(|route| route.memory == MemoryType::WAVE_SWIZZLE);
    let separate = contraction.sides.iter().any(|side| side.factor.mode == ScaleMode::Separate);
    tuning.swizzle_scales = Some(exchanged || tuning.swizzle_scales.unwrap_or(separate && cdna));
    if tuning.stream_k != StreamK::None {
        require!(
            tuning.workgroups.is_some(),
            Invalid,
            "Stream-K needs its number of workgroups: one for each compute unit"
        );
    }

    // A line of 128 bytes is a whole line of the cache. RDNA has fewer registers to stage it in.
    let bits =
        contraction.operands.types.map(|factor| factor.bits().next_power_of_two()).into_iter().max().unwrap_or(8);
    let line_bytes = match gpu.processor.family() {
        _ if plain => 32,
        Family::Gfx1250 => 128,
        _ if cdna => 128,
        _ => 64,
    };
    let depth = (8 * line_bytes / bits).max(atom.shape[2]);
    let sizes: &[([u32; 2], [u32; 2])] = match gpu.processor.family() {
        Family::Gfx950 if !plain => &[([256, 256], [2, 2]), ([256, 128], [2, 2])],
        Family::Gfx942 if !plain => &[([256, 128], [2, 2])],
        _ => &[],
    };
    let smaller = [([128, 128], [2, 2]), ([128, 64], [2, 2]), ([64, 64], [2, 2]), ([32, 32], [2, 2])];
    let mut found = Vec::new();
    for (&(tile, waves), depth) in
        sizes.iter().chain(&smaller).map(|size| (size, depth)).chain([(&smaller[2], atom.shape[2])])
    {
        let mut tuning = tuning.clone();
        for axis in 0..2 {
            let size = given.tile[axis].unwrap_or(tile[axis]);
            let suiting = if size.is_multiple_of(waves[axis] * atom.shape[axis]) { waves[axis] } else { 1 };
            let unit = atom.shape[axis] * *tuning.waves[axis].get_or_insert(suiting);
            tuning.tile[axis].get_or_insert(size.next_multiple_of(unit));
        }
        let depth = *tuning.tile[2].get_or_insert(depth);
        let bytes = |side: usize| tuning.tile[side].unwrap_or(0) * depth * contraction.operands.types[side].bits() / 8;
        // A second buffer saves a barrier, but should leave room for a second workgroup.
        let roomy = 4 * (bytes(0) + bytes(1)) <= gpu.processor.capabilities().lds_bytes_per_workgroup;
        tuning.lds_buffers.get_or_insert(if roomy && prefetch > 0 { 2 } else { 1 });
        if !found.contains(&tuning) {
            found.push(tuning);
        }
    }
    Ok(found)
}

/// Tunings near one that does not fit, the nearest first, each with the words for its change.
pub fn neighbours(gpu: &Gpu, tuning: &Tuning) -> Vec<(String, Tuning)> {
    let (mut found, mut near) = (Vec::new(), tuning.clone());
    let sizes = |sizes: &[Option<u32>]| sizes.iter().flatten().map(u32::to_string).collect::<Vec<_>>().join("x");
    let mut offer = |near: &Tuning| {
        let mut changes = Vec::new();
        changes.extend((near.tile != tuning.tile).then(|| format!("a {} tile", sizes(&near.tile))));
        changes.extend((near.waves != tuning.waves).then(|| format!("{} waves", sizes(&near.waves))));
        changes.extend((near.prefetch != tuning.prefetch).then(|| "one step of prefetch".to_owned()));
        changes.extend((near.lds_buffers != tuning.lds_buffers).then(|| "one LDS buffer".to_owned()));
        changes.extend((near.routes != tuning.routes).then(|| "the default routes".to_owned()));
        if !changes.is_empty() && found.iter().all(|(_, other)| other != near) {
            found.push((changes.join(" with "), near.clone()));
        }
    };
    while near.waves.iter().flatten().product::<u32>() * gpu.lanes > 1024 {
        let most = usize::from(near.waves[1] > near.waves[0]);
        near.waves[most] = near.waves[most].map(|waves| waves / 2);
    }
    let unit = |axis: usize| {
        tuning.instruction[axis].unwrap_or(1) * near.waves.get(axis).map_or(1, |waves| waves.unwrap_or(1))
    };
    let units = [0, 1, 2].map(unit);
    let rounded = |axis: usize, size: u32| Some(((size + units[axis] / 2) / units[axis]).max(1) * units[axis]);
    near.tile = [0, 1, 2].map(|axis| near.tile[axis].and_then(|size| rounded(axis, size)));
    offer(&near);
    offer(&Tuning { lds_buffers: Some(1), ..near.clone() });
    offer(&Tuning { prefetch: near.prefetch.min(Some(1)), ..near.clone() });
    let mut smaller = near.clone();
    for _ in 0..8 {
        let halved = |from: &Tuning, axis: usize| {
            let mut halved = from.clone();
            halved.tile[axis] = from.tile[axis].and_then(|size| rounded(axis, size / 2));
            halved
        };
        offer(&halved(&smaller, 2));
        let longest =
            (0..3).max_by_key(|&axis| smaller.tile[axis].map(|size| if size > units[axis] { size } else { 0 }));
        smaller = halved(&smaller, longest.unwrap_or(0));
        offer(&smaller);
    }
    offer(&Tuning { routes: Default::default(), ..near.clone() });
    offer(&Tuning {
        routes: Default::default(),
        tile: [0, 1, 2].map(|axis| Some(units[axis] << (2 - axis / 2 * 2))),
        ..near
    });
    found
}
