//! Solutions as flags and as YAML.

use wavetank_gen::gemm::{Key, Solution, read_yaml};

use super::{SMALL, generate, solution};

pub fn read(text: &str) -> Solution {
    let mut solution = Solution::default();
    read_yaml(text).unwrap().iter().for_each(|entry| solution.set(&entry.key, &entry.value).unwrap());
    solution
}

#[test]
fn a_written_solution_gives_the_same_kernel() {
    let others =
        ["arch=gfx90a:xnack+ prefetch=false", "arch=gfx942:sramecc- streamKTwoTile=1 numWGs=9 workgroupRemapXCC=1"];
    for other in others.into_iter().chain(["arch=gfx1030 name=no workgroupMappingDim=1 padLDS_B=64,16 lds=BD"]) {
        let gemm = generate(&format!("{SMALL} {other}")).unwrap();
        assert_eq!(
            read(&gemm.solution.to_yaml()).generate().unwrap().kernel.assembly(),
            gemm.kernel.assembly(),
            "{other}"
        );
    }
    assert_eq!(read(&Solution::default().to_yaml()).to_yaml(), Solution::default().to_yaml());
}

#[test]
fn both_generations_of_keys_mean_the_same() {
    let earlier = "architecture: {Xnack: true, ArchString: gfx950, Sramecc: false}\nunroll_x: 0\ndirect2LDS_A: true\n\
        loadLDS_A: true\nloadLDS_B: false\nstoreLDS_D: true\nloadLDSScale_A: true\nworkgroupMapping: [1, 4]\n\
        streamKTwoTile: true\nstreamK: true\nbetaInFma: false\ntrans_A: T\ntypes: {scaleBlockSize: 0, scaleSkipPermlane: false}";
    let later = "---\nversion: 0123abc\narchitecture:\n  ArchString: gfx950\n  Xnack: true\nload_A: BufferToLDS\n\
        load_B: BufferToVGPR\npadLDS_A: [0, 0]\nstore: VGPRToGlobalMemoryViaLDSWithBuffer\nloadScale_A: BufferToLDSViaVGPR\n\
        workgroupMappingDim: 1\nworkgroupMappingValue: 4\nstreamK: TwoTile\ntailLoops: true\nbetaInFma: false\n\
        types:\n  trans_A: T\n  pretileA: []\n  scaleType_A: None\nswizzleTileSize:\n  m: 0\n  l: 0\n...\n";
    let flags =
        "arch=gfx950:xnack+ lds=D d2lds=A loadLDSScale_A=1 workgroupMapping=1,4 streamK=TwoTile betaInFMA=0 trans_A=t";
    assert_eq!([read(earlier), read(later)], [(); 2].map(|()| solution(flags).unwrap()));
}

#[test]
fn yaml_reads_the_same_however_it_is_saved() {
    let plain = read("mac_m: 64\nmac_n: 64\nprefetch: false\ntypes:\n  trans_B: N\n  type_A: half\n");
    let others = [
        "\u{feff}# mine\r\n---\r\nmac_m: 64 # rows\r\n\r\nmac_n: '64'\r\nprefetch: No\r\ntypes:\r\n    trans_B: N\r\n    type_A: \"half\"",
        r#"{"types": {"type_A": "Half"}, "mac_M": 64, "mac_n": 64, "mac_k": null, "prefetch": false}"#,
        "mac_m: &side 64\nmac_n: *side\nprefetch: False\ntype_A: half\n...\n",
    ];
    others.into_iter().for_each(|text| assert_eq!(read(text), plain, "{text}"));
}

#[test]
fn a_feature_may_come_before_its_target() {
    assert_eq!(read("Xnack: true\narch: gfx90a"), solution("arch=gfx90a:xnack+").unwrap());
}

#[test]
fn yaml_past_a_limit_is_refused() {
    for (text, limit) in [
        (" ".repeat((1 << 20) + 1), "1 MiB"),
        (format!("a: &x {}\nb: [{}]", "x".repeat(10_000), "*x, ".repeat(200)), "1 MiB"),
        ("a: 1\n".repeat(1001), "1000 keys"),
    ] {
        assert!(read_yaml(&text).unwrap_err().to_string().ends_with(&format!("a solution has at most {limit}")));
    }
}

#[test]
fn bad_yaml_says_where() {
    let refusal = |text| read_yaml(text).unwrap_err().to_string();
    assert_eq!(refusal("mac_m: 1\nmac_m: 2"), "line 2: `mac_m` is 2, but 1 on line 1");
    assert!(refusal("mac_m 64").starts_with("line 1: a value has no key") && refusal("a: [1").starts_with("not YAML"));
    assert!(refusal("mac_m:\u{a0}64").contains(r"at `mac_m:\u{a0}64`"));
    assert_eq!(refusal("Version: wavetank-2\ntiles: [[1]]"), "line 1: this release reads wavetank-1, not wavetank-2");
    assert_eq!(
        Key::named("prefechInFlight").unwrap_err().to_string(),
        "unknown key `prefechInFlight`; did you mean `prefetchInFlight`?"
    );
    assert_eq!(
        solution("mac_k=6.5").unwrap_err().to_string(),
        "mac_k: `6.5` is not a whole number from 0 to 4294967295"
    );
    assert!(solution("name=a\"b").unwrap_err().to_string().contains("letters, digits and underscores"));
}
