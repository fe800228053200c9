# The operations whose latency and throughput are measured; docs/micro.md describes the keys.
# a is the chain's value, b its value a step earlier, and c to h do not change. Using b keeps a compiler from merging
# two additions or products; minima and bitwise logic survive only as PTX.
integer:
  - {name: add.s32, type: int32, ptx: "add.s32 $a, $a, $b;", sass: IADD|IMAD.IADD, c: a + b}
  - {name: sub.s32, type: int32, ptx: "sub.s32 $a, $b, $a;", sass: IADD|IMAD.IADD, c: b - a}
  - {name: mul.s32, type: int32, ptx: "mul.lo.s32 $a, $a, $b;", sass: IMAD, c: a * b}
  - {name: mad.s32, type: int32, ptx: "mad.lo.s32 $a, $a, $c, $d;", sass: IMAD, c: a * c + d, operations: 2}
  - {name: mulhi.u32, type: int32, ptx: "mul.hi.u32 $a, $a, $b;", sass: IMAD.HI, c: "mul_hi(a, b)"}
  - {name: min.s32, type: int32, ptx: "min.s32 $a, $a, $b;", sass: IMNMX|VIMNMX}
  - {name: sad.u32, type: int32, ptx: "sad.u32 $a, $a, $b, $c;", sass: VABSDIFF, c: "abs_diff(a, b) + c"}
  - {name: logic.b32, type: int32, ptx: "lop3.b32 $a, $a, $b, $c, 0xd2;", sass: LOP3}
  - {name: shl.b32, type: int32, ptx: "shl.b32 $a, $a, $b;", sass: SHF, c: a << b}
  - {name: rotate.b32, type: int32, ptx: "shf.l.wrap.b32 $a, $a, $a, $b;", sass: SHF, c: "rotate(a, b)"}
  - {name: permute.b32, type: int32, ptx: "prmt.b32 $a, $a, $b, $c;", sass: PRMT}
  - {name: popc.b32, type: int32, ptx: "popc.b32 $a, $a;", sass: POPC, c: popcount(a)}
  - {name: clz.b32, type: int32, ptx: "clz.b32 $a, $a;", sass: FLO, c: clz(a)}
  - {name: brev.b32, type: int32, ptx: "brev.b32 $a, $a;", sass: BREV}
  - {name: dp4a.s8, type: int32, ptx: "dp4a.s32.s32 $a, $c, $d, $a;", sass: IDP, operations: 8, since: 61}
  - {name: div.u32, type: int32, ptx: "div.u32 $a, 2000000000, $a;", sass: MUFU.RCP, c: 2000000000u / a, unroll: 16, range: [1000, 30000]}
  - {name: add.s64, type: int64, ptx: "add.s64 $a, $a, $b;", sass: IADD, c: a + b}
  - {name: mul.s64, type: int64, ptx: "mul.lo.s64 $a, $a, $b;", sass: IMAD.WIDE, c: a * b, unroll: 64}
fp16:  # In pairs, as the assembler packs two scalar chains into one anyway.
  - {name: add.f16x2, type: float16x2, ptx: "add.rn.f16x2 $a, $a, $c;", sass: HADD2|HFMA2, c: a + c, operations: 2}
  - {name: mul.f16x2, type: float16x2, ptx: "mul.rn.f16x2 $a, $a, $c;", sass: HMUL2|HFMA2, operations: 2}
  - {name: fma.f16x2, type: float16x2, ptx: "fma.rn.f16x2 $a, $a, $c, $d;", sass: HFMA2, c: a * c + d, operations: 4}
  - {name: fma.bf16x2, type: bfloat16x2, ptx: "fma.rn.bf16x2 $a, $a, $c, $d;", sass: HFMA2, operations: 4, since: 80}
fp32:  # With a third register, an fma would wait for the register file whenever warps alternate.
  - {name: add.f32, type: float32, ptx: "add.rn.f32 $a, $a, $c;", sass: FADD, c: a + c}
  - {name: mul.f32, type: float32, ptx: "mul.rn.f32 $a, $a, $c;", sass: FMUL, c: a * c, range: [1, 1.000001]}
  - {name: fma.f32, type: float32, ptx: "fma.rn.f32 $a, $a, $c, 0.5;", sass: FFMA, c: a * c + d, operations: 2, unroll: 512}
  - {name: fma.f32x8, type: float32x8, c: a * c + d, operations: 16}
  - {name: min.f32, type: float32, ptx: "min.f32 $a, $a, $b;", sass: FMNMX}
  - {name: div.f32, type: float32, ptx: "div.rn.f32 $a, $c, $a;", sass: MUFU.RCP, c: c / a, unroll: 16}
  - {name: sqrt.f32, type: float32, ptx: "sqrt.rn.f32 $a, $a;", sass: MUFU.RSQ, c: sqrt(a), unroll: 16}
fp64:
  - {name: add.f64, type: float64, ptx: "add.rn.f64 $a, $a, $c;", sass: DADD, c: a + c}
  - {name: mul.f64, type: float64, ptx: "mul.rn.f64 $a, $a, $c;", sass: DMUL, c: a * c, range: [1, 1.000001]}
  - {name: fma.f64, type: float64, ptx: "fma.rn.f64 $a, $a, $c, 0.5;", sass: DFMA, c: a * c + d, operations: 2}
  - {name: div.f64, type: float64, ptx: "div.rn.f64 $a, $c, $a;", sass: MUFU.RCP64H, c: c / a, unroll: 16}
  - {name: sqrt.f64, type: float64, ptx: "sqrt.rn.f64 $a, $a;", sass: MUFU.RSQ64H, c: sqrt(a), unroll: 16}
special:  # The abs costs nothing, and keeps two reciprocals from cancelling.
  - {name: rcp.approx, type: float32, ptx: "abs.f32 $a, $a; rcp.approx.ftz.f32 $a, $a;", sass: MUFU.RCP, c: native_recip(a), unroll: 64}
  - {name: rsqrt.approx, type: float32, ptx: "rsqrt.approx.ftz.f32 $a, $a;", sass: MUFU.RSQ, c: native_rsqrt(a), unroll: 64}
  - {name: sqrt.approx, type: float32, ptx: "sqrt.approx.ftz.f32 $a, $a;", sass: MUFU.SQRT, c: native_sqrt(a), unroll: 64}
  - {name: exp2.approx, type: float32, ptx: "ex2.approx.ftz.f32 $a, $a;", sass: MUFU.EX2, c: native_exp2(-a), unroll: 64}
  - {name: log2.approx, type: float32, ptx: "lg2.approx.ftz.f32 $a, $a;", sass: MUFU.LG2, c: native_log2(a + 2), unroll: 64}
  - {name: sin.approx, type: float32, ptx: "sin.approx.ftz.f32 $a, $a;", sass: MUFU.SIN, c: native_sin(a), unroll: 64}
  - {name: cos.approx, type: float32, ptx: "cos.approx.ftz.f32 $a, $a;", sass: MUFU.COS, c: native_cos(a), unroll: 64}
  - {name: tanh.approx, type: float32, ptx: "tanh.approx.f32 $a, $a;", sass: MUFU.TANH, unroll: 64, since: 75}
conversion:
  - {name: f32 to s32, type: int32, ptx: "cvt.rzi.s32.f32 $a, $a;", sass: F2I, c: convert_int(as_float(a)), unroll: 64}
  - {name: s32 to f32, type: int32, ptx: "cvt.rn.f32.s32 $a, $a;", sass: I2F, c: as_uint(convert_float((int)a)), unroll: 64}
  - {name: round.f32, type: float32, ptx: "cvt.rni.f32.f32 $a, $a;", sass: FRND, c: rint(a), unroll: 64}
  - {name: f32 to f16x2, type: int32, ptx: "cvt.rn.f16x2.f32 $a, $a, $b;", sass: F2FP, since: 80}
  - {name: f16 to f32, type: int32, ptx: "{.reg .b16 lo, hi; mov.b32 {lo, hi}, $a; cvt.f32.f16 $a, hi;}", sass: HADD2.F32}
  - name: f32 to f64
    type: int64
    ptx: "{.reg .b32 lo, hi; mov.b64 {lo, hi}, $a; cvt.f64.f32 $a, hi;}"
    sass: F2F.F64.F32
    unroll: 64
  - name: f64 to f32
    type: int64
    ptx: "{.reg .b32 lo, hi; mov.b64 {lo, hi}, $a; cvt.rn.f32.f64 lo, $a; mov.b64 $a, {lo, hi};}"
    sass: F2F.F32.F64
    unroll: 64
warp:
  - {name: shuffle, type: int32, ptx: "shfl.sync.idx.b32 $a, $a, $c, 31, -1;", sass: SHFL.IDX, unroll: 64}
  - {name: shuffle.xor, type: int32, ptx: "shfl.sync.bfly.b32 $a, $a, 1, 31, -1;", sass: SHFL.BFLY, unroll: 64}
  - {name: ballot, type: int32, ptx: "{.reg .pred p; setp.lt.u32 p, $a, $c; vote.sync.ballot.b32 $a, p, -1;}", sass: VOTE, unroll: 64}
  - {name: reduce.add, type: int32, ptx: "redux.sync.add.s32 $a, $a, -1;", sass: REDUX, unroll: 64, since: 80}
tensor:
  - name: mma.f16
    type: float16x2
    ptx: "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$a}, {$c, $d, $e, $f}, {$g, $h}, {$a};"
    sass: HMMA.16816.F32
    <<: &tensor {words: 4, unroll: 64, since: 80, range: [-1, 1]}
    operations: 128
  - name: mma.f16.k8
    type: float16x2
    ptx: "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {$a}, {$c, $d}, {$e}, {$a};"
    sass: HMMA.1688.F32
    <<: *tensor
    since: 75
    operations: 64
  - name: mma.bf16
    type: bfloat16x2
    ptx: "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {$a}, {$c, $d, $e, $f}, {$g, $h}, {$a};"
    sass: HMMA.16816.F32.BF16
    <<: *tensor
    operations: 128
  - name: mma.tf32
    type: float32
    ptx: "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {$a}, {$c, $d, $e, $f}, {$g, $h}, {$a};"
    sass: HMMA.1688.F32.TF32
    <<: *tensor
    operations: 64
  - name: mma.s8
    type: int32
    ptx: "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {$a}, {$c, $d, $e, $f}, {$g, $h}, {$a};"
    sass: IMMA.16832
    words: 4
    unroll: 64
    since: 80
    operations: 256
  - name: mma.f64
    type: float64
    ptx: "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {$a}, {$c}, {$d}, {$a};"
    sass: DMMA
    <<: *tensor
    words: 2
    operations: 16
