//! What expressions, graphs and listings say about themselves.

use std::collections::BTreeSet;

use wavetank_gen::graph::*;
use wavetank_gen::*;

use super::{SMALL, generate};

#[test]
fn expressions_know_their_time_their_type_and_their_algebra() {
    let mut command = Command::new("scale");
    let n = command.axis("n");
    let x = command.tensor("x", DataType::Int16, &[n]);
    let (size, element, mask) = (command.size(n), command.load(x), command.scalar("mask", DataType::Int32));
    let values = [Expr::from(6_u32) * 7_u32, &size / 3_u32, &element + 1.5_f32];
    assert_eq!(values.each_ref().map(Expr::evaluation_time), EvaluationTime::ALL);
    assert_eq!((&values[0], values[2].data_type()), (&42_u32.into(), DataType::Float));
    assert_eq!(
        [&values[0], &element, &values[2]].map(|value| command.memory_type(value)),
        [MemoryType::Literal, MemoryType::Global, MemoryType::VGPR]
    );

    let less = element.less_than(&mask);
    let kinds = [&element * &mask, less.clone(), !less, size.convert(DataType::Half), element.clone()];
    assert_eq!(kinds.each_ref().map(Expr::category), Category::ALL);
    assert_eq!(kinds.map(|value| value.data_type().to_string()), ["Int32", "Bool", "Bool", "Half", "Int16"]);

    assert!(
        Operator::BitAnd.is(AlgebraicProperty::Associative) && !Operator::Subtract.is(AlgebraicProperty::Commutative)
    );
    assert_eq!(&element * &mask, &mask * &element);
    assert_ne!(&element - &mask, &mask - &element);
    assert_eq!((Expr::from(12) & &mask) & 10, &mask & 8);
    assert_ne!((&values[2] + 1e8_f32) + -1e8_f32, &values[2] + 0.0_f32, "floats do not regroup");
    assert_eq!((&size * 2_u32 + 5_u32) / 2_u32, &size + 2_u32);
}

#[test]
fn the_host_divides_and_arguments_say_what_they_are() {
    let mut command = Command::new("n");
    let [m, n] = ["m", "n"].map(|name| command.axis(name));
    let [x, y, z] = ["x", "y", "z"].map(|name| command.tensor(name, DataType::UInt32, &[m, n]));
    let sum = command.load(x) + command.load(y) + command.size(m) / command.size(n);
    command.store(y, &sum);
    command.store(z, sum);
    let kernel = wavetank_gen::generate(&command, "gfx90a".parse().unwrap(), &Tuning::default()).unwrap();
    for (name, direction) in ["x", "y", "z"].into_iter().zip(["read_only", "read_write", "write_only"]) {
        let own = |line: &&str| line.contains(&format!(".name: !str {name},"));
        assert!(kernel.assembly().lines().find(own).unwrap().contains(direction), "{name}");
    }
    let kinds: Vec<_> = kernel.parameters()[1..4].iter().map(|own| (own.name.as_str(), own.argument_type)).collect();
    assert_eq!(kinds, [("n", ArgumentType::Size), ("ldx", ArgumentType::Stride), ("x", ArgumentType::Value)]);

    assert_eq!(
        [2, 3].map(|own| kernel.parameters()[own].pointer_type()),
        [PointerType::Value, PointerType::PointerGlobal]
    );

    let mut arguments = Arguments::default();
    for (name, value) in
        [("m", 86_415), ("n", 7), ("ldx", 90_000), ("ldy", 90_000), ("ldz", 90_000), ("x", 0), ("y", 0)]
    {
        arguments.set(name, value);
    }
    let refusal = |arguments: &Arguments| kernel.plan(arguments).unwrap_err().to_string();
    assert_eq!(refusal(&arguments), "`z` is not set");
    assert!(kernel.plan(arguments.set("z", 0)).unwrap().arguments.as_chunks().0.contains(&12_345_u32.to_le_bytes()));
    assert_eq!(refusal(arguments.clone().set("ldy", 5)), "ldy must be at least m");
    assert_eq!(refusal(arguments.clone().set("n", -1)), "n must be from 0 to 1073741823, not -1");
    assert_eq!(refusal(arguments.set("w", 1)), "n has no parameter `w`");
}

#[test]
fn the_control_graph_orders_only_what_must_be() {
    let kernel = generate(SMALL).unwrap().kernel;
    let graph = kernel.control_graph();
    let after =
        |start: NodeId, name| graph.nodes().find(|&node| node > start && graph.name(node) == Some(name)).unwrap();
    let main_loop = after(graph.nodes().next().unwrap(), "Loop");
    let (multiply, barrier, write) =
        (after(main_loop, "Multiply"), after(main_loop, "Barrier"), after(main_loop, "Store"));
    assert_eq!(graph.access(write), Some((MemoryDirection::Store, MemoryKind::Local)));
    assert_eq!(graph.access(after(write, "Load")), Some((MemoryDirection::Load, MemoryKind::Buffer)));
    let pairs = [
        (write, barrier),
        (multiply, main_loop),
        (multiply, write),
        (main_loop, multiply),
        (after(multiply, "Multiply"), multiply),
    ];
    assert_eq!(pairs.map(|(left, right)| graph.ordering(left, right)), NodeOrdering::ALL);
}

#[test]
fn the_coordinate_graph_leads_from_each_operand_to_memory_and_to_the_lanes() {
    let settings =
        "arch=gfx950 type_A=fp8 type_B=fp8 wgts=32x32x128 scale_A=Separate scale_B=Inline streamK=true numWGs=2";
    let kernel = generate(settings).unwrap().kernel;
    let graph = kernel.coordinate_graph();
    let tiles: Vec<_> = NaryArgument::ALL.iter().map(|&role| graph.operand(role).unwrap()).collect();
    let places: Vec<_> = tiles[..3].iter().map(|&tile| graph.tile(tile).unwrap()).collect();
    let transferred = (MemoryType::WAVE_Direct2LDS, LayoutType::MATRIX_A);
    assert_eq!(
        places,
        [(MemoryType::AGPR, LayoutType::MATRIX_ACCUMULATOR), transferred, (MemoryType::WAVE_LDS, LayoutType::MATRIX_B)]
    );
    let walk = |from, direction, edges| {
        graph.walk(from, direction, edges).into_iter().map(|node| graph.name(node).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(walk(tiles[1], Direction::Upstream, EdgeType::DataFlow), ["a in LDS", "a"]);
    assert_eq!(
        walk(tiles[4], Direction::Downstream, EdgeType::DataFlow),
        ["sums", "partial sums", "d in registers", "d"]
    );
    let indices = walk(tiles[1], Direction::Upstream, EdgeType::CoordinateTransform);
    assert!(indices.ends_with(&["wave along M", "wave", "work-item"]) && !indices.contains(&"a"));
    assert_eq!(walk(tiles[1], Direction::Upstream, EdgeType::Any).len(), indices.len() + 2);
    assert!(graph.elements().any(|element| graph.tile(element) == Some((MemoryType::Global, LayoutType::SCRATCH))));
    assert_eq!(graph.elements().filter_map(|element| graph.element_type(element)).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn a_listing_knows_its_operands_and_their_lives() {
    let kernels = ["arch=gfx942 d2lds=AB assertions=STrap", "arch=gfx1250 load_A=TDMToLDS load_B=GlobalToVGPR"]
        .map(|own| generate(&format!("{SMALL} {own}")).unwrap().kernel);
    let listing = kernels[0].listing();
    let line = |part: &str| listing.lines().position(|line| line.contains(part)).unwrap();
    assert_eq!(
        ["v_mfma", "s_cbranch", " lds", "v_cndmask", "s_cmp"].map(|part| listing.dependency(line(part))),
        Dependency::ALL
    );
    let each = kernels
        .iter()
        .flat_map(|kernel| (0..kernel.listing().lines().count()).flat_map(|line| kernel.listing().operand_types(line)));
    assert_eq!(each.collect::<BTreeSet<_>>(), RegisterType::ALL.iter().copied().collect());

    let accesses = kernels.iter().flat_map(|kernel| {
        let lines = kernel.listing().lines().enumerate();
        lines.filter_map(|(line, text)| Some((text, kernel.listing().access(line)?)))
    });
    let mut seen = BTreeSet::new();
    for (text, (direction, kind, pointer)) in accesses {
        let expected = match text.split('_').next().unwrap() {
            "s" => (MemoryKind::Scalar, PointerType::PointerGlobal),
            "ds" => (MemoryKind::Local, PointerType::PointerLocal),
            "global" => (MemoryKind::Global, PointerType::PointerGlobal),
            "tensor" => (MemoryKind::Buffer2LDS, PointerType::TDM),
            _ => {
                (if text.ends_with(" lds") { MemoryKind::Buffer2LDS } else { MemoryKind::Buffer }, PointerType::Buffer)
            }
        };
        let stores = text.contains("_store") || text.contains("_write");
        assert_eq!(((kind, pointer), direction == MemoryDirection::Store), (expected, stores), "{text}");
        seen.insert(expected);
    }
    assert_eq!(seen.len(), 6);

    let (read, last) = (line("ds_read"), line("s_endpgm"));
    let asked = [(read, 0, 0), (read, 0, read), (read, 0, last), (line("s_cbranch"), 0, 0), (last, 0, 0)];
    assert_eq!(asked.map(|(line, operand, at)| listing.allocation_state(line, operand, at)), AllocationState::ALL);
}

#[test]
fn the_liveness_chart_agrees_with_the_instructions() {
    use RegisterLiveState::*;
    let kernel = generate(&format!("{SMALL} arch=gfx1100 comments=Trace")).unwrap().kernel;
    let chart = kernel.listing().liveness_chart(RegisterType::Vector);
    assert_eq!(chart.iter().flatten().collect::<BTreeSet<_>>().len(), RegisterLiveState::ALL.len());
    for (row, line) in chart.iter().zip(kernel.listing().lines()).filter(|line| line.1.starts_with("v_xor_b32")) {
        let registers: Vec<usize> =
            line.split([' ', ',']).filter_map(|word| word.strip_prefix('v')?.parse().ok()).collect();
        assert_eq!(
            registers.iter().map(|&register| row[register]).collect::<Vec<_>>(),
            [Write, Read, Read][..registers.len()],
            "{line}"
        );
    }
    for (rows, column) in chart.windows(2).flat_map(|rows| (0..rows[0].len()).map(move |column| (rows, column))) {
        assert!(rows[0][column] != Write || rows[1][column] != Write, "a result is overwritten at once");
    }
    assert!(
        kernel.assembly().contains(&format!("|{}|", chart[9].iter().map(|state| state.name()).collect::<String>()))
    );
}

#[test]
fn each_level_of_comments_says_more_of_the_same_code() {
    let kernels = LogLevel::ALL
        .iter()
        .map(|level| generate(&format!("{SMALL} assertions=STrap comments={level}")).unwrap().kernel);
    let kernels: Vec<_> = kernels.collect();
    assert!(!kernels[0].assembly().contains("//"));
    for pair in kernels.windows(2) {
        assert!(
            pair[0].assembly().len() < pair[1].assembly().len()
                && pair[0].listing().lines().eq(pair[1].listing().lines())
        );
    }
}
