import pytest

import wavetank

SOURCE = """
.text
.globl copy
.p2align 8
.type copy,@function
copy:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_mov_b32 v0, 0
  WAIT
  v_mov_b32 v1, s6
  global_store_dword v0, v1, s[4:5]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel copy
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
{amdhsa.version: [1, 2], amdhsa.kernels: [{.name: copy, .symbol: copy.kd, .kernarg_segment_size: 16,
 .kernarg_segment_align: 8, .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
 .sgpr_count: 8, .vgpr_count: 4, .max_flat_workgroup_size: 64}]}
.end_amdgpu_metadata
"""


def test_a_kernel_that_describes_no_arguments_takes_them_as_c_would():
    code = wavetank.assemble(SOURCE.replace("WAIT", "s_waitcnt lgkmcnt(0)"), "gfx942")
    gpu = wavetank.Gpu("gfx942")
    out = gpu.zeros(1, "f4")
    gpu.load(code)["copy"][1, 1](out, 2.5)
    assert (out[0], wavetank.check(code)) == (2.5, [])


def test_a_missing_wait_is_found_without_a_run():
    (finding,) = wavetank.check(wavetank.assemble(SOURCE.replace("WAIT", ""), "gfx942"))
    assert (finding.kind, finding.target) == ("missing-wait", "gfx942")
    assert "lgkmcnt(0)" in finding.fix


def test_the_programs_refusals_are_raised():
    with pytest.raises(wavetank.Refused, match="WAIT"):
        wavetank.assemble(SOURCE, "gfx942")
    with pytest.raises(wavetank.Error, match="no-such-program"):
        wavetank.run("no-such-program")
    with pytest.raises(wavetank.Error, match="--chek"):
        wavetank.run("true", chek=True)
