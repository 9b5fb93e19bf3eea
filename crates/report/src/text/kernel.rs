//! The sections about one kernel.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use wavetank_trace::Cycle;

use super::sheet::{Sheet, WIDTH, bar};
use crate::model::{Instruction, Kernel, Line, Modelled, Report, State, Unit};
use crate::words::{self, clip, count, mean, number, percent};

/// A row is left out below so much of a wave's time.
const NEGLIGIBLE: f64 = 0.005;

pub(super) fn describe(sheet: &mut Sheet, report: &Report, kernel: &Kernel, rows: usize) {
    overview(sheet, kernel);
    if kernel.waves > 0 {
        time(sheet, kernel);
        advice(sheet, kernel, rows.div_ceil(3));
        loops(sheet, report, kernel, rows.div_ceil(2));
        lines(sheet, report, kernel, rows);
        instructions(sheet, report, kernel, rows);
    }
    markers(sheet, kernel, rows.div_ceil(2));
    if !kernel.notes.is_empty() {
        sheet.heading("Notes");
        kernel.notes.iter().take(rows.max(4)).for_each(|note| sheet.wrap("  - ", note, 3));
    }
}

pub(super) fn describe_briefly(sheet: &mut Sheet, report: &Report, kernel: &Kernel) {
    overview(sheet, kernel);
    if !kernel.advice.is_empty() {
        advice(sheet, kernel, 1);
    }
    instructions(sheet, report, kernel, 2);
}

fn overview(sheet: &mut Sheet, kernel: &Kernel) {
    let name = clip(&kernel.name, WIDTH - 6);
    sheet.heading(format!("━━ {name} {}", "━".repeat(WIDTH - 4 - name.chars().count())));
    if let Some(modelled) = &kernel.modelled {
        sheet.wrap("  modelled   ", &words::model_error(modelled), 2);
    }
    let launched = count(kernel.dispatches.iter().map(|dispatch| dispatch.launched_waves).sum(), "wave");
    let by_duration = || kernel.dispatches.iter().map(|dispatch| (dispatch.duration, dispatch.dispatch));
    let ran = match by_duration().min().zip(by_duration().max()) {
        Some(((least, _), (most, slowest))) if kernel.dispatches.len() > 1 => format!(
            "{} of {} to {} cycles; the longest is dispatch {slowest}",
            count(kernel.dispatches.len() as u64, "dispatch"),
            number(least as f64),
            number(most as f64),
        ),
        Some(((cycles, dispatch), _)) => format!("{} cycles, as dispatch {dispatch}", number(cycles as f64)),
        None => String::new(),
    };
    sheet.line(format!("  ran        {ran}; {launched} on the traced engines, {} traced", number(kernel.waves as f64)));
    if !kernel.utilisation.is_empty() {
        let units = kernel.utilisation.iter().map(|of| format!("{} {}", of.unit.words(), percent(of.busy)));
        sheet.line(format!("  busy       {}", units.collect::<Vec<_>>().join(", ")));
    }
    let occupancy = &kernel.occupancy;
    sheet.line(format!("  occupancy  {:.1} waves on a SIMD, {} at most", occupancy.mean, occupancy.peak));
    if let Some(limit) = &occupancy.limit {
        let uses = format!(
            "{} VGPRs, {} bytes of LDS, workgroups of {}",
            limit.vgprs,
            number(limit.lds_bytes.into()),
            limit.workgroup_size
        );
        let fit =
            format!("{} of {} fit, limited by {}", limit.waves_per_simd, limit.max_waves_per_simd, limit.limited_by);
        let next = limit.next.map(|next| format!("; {}", next.words())).unwrap_or_default();
        sheet.wrap("             ", &format!("{fit} ({uses}){next}"), 2);
    }
    if let Some(modelled) = &kernel.modelled {
        estimates(sheet, modelled);
    }
}

fn estimates(sheet: &mut Sheet, modelled: &Modelled) {
    let Modelled { seconds, flops, memory_bytes, counts, .. } = *modelled;
    let [arithmetic, bandwidth] = modelled.of_peaks().map(percent);
    let [rate, traffic] = [flops, memory_bytes].map(|work| mean(work / seconds.max(1e-12) / 1e9));
    let microseconds = mean(seconds * 1e6);
    sheet.line(format!(
        "  estimate   {microseconds} µs a dispatch: {rate} GFLOP/s ({arithmetic} of peak), {traffic} GB/s \
         ({bandwidth} of peak)"
    ));
    let ridge = modelled.peak_flops_per_second / modelled.peak_bytes_per_second;
    if flops > 0.0 && memory_bytes > 0.0 && ridge.is_finite() {
        let roof = if flops / memory_bytes < ridge { "bandwidth" } else { "arithmetic" };
        let (intensity, ridge) = (mean(flops / memory_bytes), mean(ridge));
        sheet.line(format!(
            "  roofline   {intensity} FLOP a byte, and the roofs meet at {ridge}, so {roof} is the limit"
        ));
    }
    sheet.wrap("  counted    ", &words::counts(&counts).join(", "), 2);
}

fn time(sheet: &mut Sheet, kernel: &Kernel) {
    let mut states: Vec<State> = kernel.time.iter().map(|part| part.state).collect();
    states.sort_by_key(|&state| (Reverse(kernel.spent(state, None).0), state));
    states.dedup();
    states.retain(|&state| kernel.share(kernel.spent(state, None).0) >= 0.001);
    let row = |state: State| {
        let (cycles, exposed) = kernel.spent(state, None);
        let parts = kernel.time.iter().filter(|part| part.state == state && kernel.share(part.cycles) >= NEGLIGIBLE);
        let parts =
            parts.filter_map(|part| Some(format!("{} {}", part.unit?.words(), number(kernel.per_wave(part.cycles)))));
        let shares = if state == State::Away {
            [String::new(), String::new(), "not in the shares".into()]
        } else {
            [percent(kernel.share(cycles)), percent(kernel.share(exposed)), bar(kernel.share(cycles), 20)]
        };
        let lead = [state.words().to_owned(), number(kernel.per_wave(cycles))];
        lead.into_iter().chain(shares).chain([parts.take(4).collect::<Vec<_>>().join(", ")]).collect()
    };
    let title = format!("A wave's {} cycles", number(kernel.per_wave(kernel.cycles)));
    let head = [title.as_str(), "cycles", "share", "exposed", "", "(exposed: no other wave's work hides it)"];
    sheet.table("<>>><<", &head, states.into_iter().map(row).collect());
}

fn advice(sheet: &mut Sheet, kernel: &Kernel, most: usize) {
    if kernel.instructions.is_empty() {
        return;
    }
    if kernel.advice.is_empty() {
        return sheet
            .heading("No advice: no unit is saturated, and no one cause leaves much of a wave's time exposed.");
    }
    sheet.heading("What to try");
    for (number, advice) in (1..).zip(kernel.advice.iter().take(most)) {
        sheet.wrap(&format!("  {number}. "), &format!("{}. {}", advice.title, advice.evidence), 4);
        sheet.wrap("     → ", &advice.action, 2);
    }
}

fn loops(sheet: &mut Sheet, report: &Report, kernel: &Kernel, most: usize) {
    if kernel.loops.is_empty() && !kernel.instructions.is_empty() {
        return sheet.heading("No loops: no traced wave went round one.");
    }
    // A loop takes at least as long as one within it, so the longest include their parents.
    let mut shown: Vec<usize> = (0..kernel.loops.len()).collect();
    shown.sort_by_key(|&index| Reverse(kernel.loops[index].cycles));
    shown.truncate(most);
    shown.sort_by_cached_key(|&index| {
        let mut path: Vec<usize> = std::iter::successors(Some(index), |&index| kernel.loops[index].parent).collect();
        path.reverse();
        path
    });
    let row = |index: usize| {
        let of = &kernel.loops[index];
        let header = &kernel.instructions[of.header];
        let place = of.place.map(|place| words::place(&report.files, place) + " ").unwrap_or_default();
        let each = |cycles: Cycle| number(cycles as f64 / of.iterations.max(1) as f64);
        vec![
            format!("{}{place}at {:#x}", "  ".repeat(kernel.depth(header).clamp(1, 6) - 1), header.address),
            percent(kernel.share(of.cycles)),
            mean(of.iterations as f64 / of.entries as f64),
            each(of.cycles),
            each(of.waiting),
            number(of.instructions as f64),
        ]
    };
    let mut rows: Vec<_> = shown.into_iter().map(row).collect();
    let more = kernel.loops.len() - rows.len();
    rows.extend((more > 0).then(|| vec![format!("and {more} more")]));
    sheet.table("<>>>>>", &["Loops", "share", "iterations", "cycles each", "of them waiting", "instructions"], rows);
}

/// The lines from `line` inwards for as long as one holds nearly all of the one before.
fn chain(line: &Line) -> impl Iterator<Item = &Line> {
    std::iter::successors(Some(line), |line| {
        line.inlined.first().filter(|inner| 20 * inner.exposed >= 19 * line.exposed)
    })
}

fn lines(sheet: &mut Sheet, report: &Report, kernel: &Kernel, most: usize) {
    // The costliest rows at any depth, each named by its path through the tree. A line costs at least as much as those
    // within it, so its row is taken before theirs.
    let (mut candidates, mut taken) = (BinaryHeap::new(), Vec::new());
    let mut known: Vec<&Line> = Vec::new();
    let (mut path, mut inner) = (Vec::new(), kernel.lines.as_slice());
    while taken.len() < most {
        for (index, line) in inner.iter().enumerate().take(most) {
            candidates.push((line.exposed, Reverse([path.as_slice(), &[index]].concat()), known.len()));
            known.push(line);
        }
        let Some((exposed, Reverse(next), index)) = candidates.pop() else { break };
        if kernel.share(exposed) < NEGLIGIBLE && !taken.is_empty() {
            break;
        }
        inner = chain(known[index]).last().map_or(&[], |last| &last.inlined);
        taken.push((next.clone(), known[index]));
        path = next;
    }
    taken.sort_by(|a, b| a.0.cmp(&b.0));
    let row = |(path, line): (Vec<usize>, &Line)| {
        let mut place = "  ".repeat(path.len().min(6) - 1) + &words::place(&report.files, line.place);
        let last = chain(line).last().filter(|last| !std::ptr::eq(*last, line));
        place.extend(last.map(|last| format!(" > {}", words::place(&report.files, last.place))));
        let worst = || format!("(worst: {})", kernel.instructions[line.instruction].mnemonic());
        let text = report.source(line.place).map_or_else(worst, str::to_owned);
        vec![clip(&place, 56), number(kernel.per_wave(line.exposed)), percent(kernel.share(line.exposed)), text]
    };
    sheet.table("<>><", &["Source lines", "exposed", "share", ""], taken.into_iter().map(row).collect());
}

fn instructions(sheet: &mut Sheet, report: &Report, kernel: &Kernel, most: usize) {
    let mut costliest: Vec<&Instruction> = kernel.instructions.iter().filter(|of| of.exposed > 0).collect();
    costliest.sort_by_key(|of| Reverse(of.exposed));
    let mut rows = Vec::new();
    for (rank, of) in costliest.into_iter().take(most).enumerate() {
        if rank > 0 && kernel.share(of.exposed) < NEGLIGIBLE {
            break;
        }
        let why = match (of.state, of.unit) {
            (Some(State::Stall), Some(unit)) if unit != Unit::Scalar => "stall",
            (Some(State::Idle), _) => "gap",
            _ => "",
        };
        rows.push(vec![
            words::site(&report.files, of),
            number(kernel.per_wave(of.exposed)),
            percent(kernel.share(of.exposed)),
            mean(kernel.per_wave(of.runs as Cycle)),
            number(of.cycles as f64 / of.runs.max(1) as f64),
            why.into(),
            of.text.clone(),
        ]);
        rows.extend(words::awaited(report, kernel, of).map(|awaited| vec![awaited]));
    }
    sheet.table("<>>>><<", &["Instructions", "exposed", "share", "runs", "each", "", ""], rows);
}

fn markers(sheet: &mut Sheet, kernel: &Kernel, most: usize) {
    let row = |marker: &crate::model::Marker| {
        let each = marker.cycles.map_or_else(|| "a point".into(), |cycles| number(cycles as f64 / marker.count as f64));
        vec![clip(&marker.name, 70), number(marker.count as f64), each]
    };
    sheet.table(
        "<>>",
        &["Markers, on every CU", "times", "cycles each"],
        kernel.markers.iter().take(most).map(row).collect(),
    );
}
