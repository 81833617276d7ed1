//! Mathematical constants as `float` and `double` literals. Written by `generate.py`.

pub const CONSTANTS: &[(&str, &[&str])] = &[
    ("ln_2", &["(0x1.62e43p-1f)", "(0x1.62e42fefa39efp-1)"]),
    ("ln_2_low", &["(-0x1.05c61p-29f)", "(0x1.abc9e3b39803fp-56)"]),
    ("ln_10", &["(0x1.26bb1cp+1f)", "(0x1.26bb1bbb55516p+1)"]),
    ("ln_10_low", &["(-0x1.12aabap-25f)", "(-0x1.f48ad494ea3e9p-53)"]),
    ("log2_e", &["(0x1.715476p+0f)", "(0x1.71547652b82fep+0)"]),
    ("log10_e", &["(0x1.bcb7b2p-2f)", "(0x1.bcb7b1526e50ep-2)"]),
    ("log10_e_low", &["(-0x1.5b235ep-27f)", "(0x1.95355baaafad3p-57)"]),
    ("log10_2", &["(0x1.344136p-2f)", "(0x1.34413509f79ffp-2)"]),
    ("log10_2_low", &["(-0x1.ec10cp-27f)", "(-0x1.9dc1da994fd21p-59)"]),
    ("sqrt_half", &["(0x1.6a09e6p-1f)", "(0x1.6a09e667f3bcdp-1)"]),
    ("two_thirds", &["(0x1.555556p-1f)", "(0x1.5555555555555p-1)"]),
    ("two_thirds_low", &["(-0x1.555556p-26f)", "(0x1.5555555555555p-55)"]),
    ("half_pi", &["(0x1.921fb6p+0f)", "(0x1.921fb54442d18p+0)"]),
    ("half_pi_low", &["(-0x1.777a5cp-25f)", "(0x1.1a62633145c07p-54)"]),
    ("half_pi_lower", &["(-0x1.ee59dap-50f)", "(-0x1.f1976b7ed8fbcp-110)"]),
    ("two_over_pi", &["(0x1.45f306p-1f)", "(0x1.45f306dc9c883p-1)"]),
    ("degrees_per_radian", &["(0x1.ca5dc2p+5f)", "(0x1.ca5dc1a63c1f8p+5)"]),
    ("radians_per_degree", &["(0x1.1df46ap-6f)", "(0x1.1df46a2529d39p-6)"]),
    ("ln_2_short", &["(0x1.62ep-1f)", "(0x1.62e42fefa38p-1)"]),
    ("ln_2_short_low", &["(0x1.0bfbe8p-15f)", "(0x1.ef35793c7673p-45)"]),
];
