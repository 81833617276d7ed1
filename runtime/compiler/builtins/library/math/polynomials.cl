// Written by generate.py. Each error is that of the finished function, before rounding.

@ E=float N=any

// (e^x - 1 - x) / x^2, on [-0.3467, 0.3468]. Error 2^-28.2.
$T __exp_tail($T x) {
    $T p = 0x1.6a62a6p-10f;
    p = __ir_fma(p, x, 0x1.123ab8p-7f);
    p = __ir_fma(p, x, 0x1.55589ep-5f);
    p = __ir_fma(p, x, 0x1.55549p-3f);
    return __ir_fma(p, x, 0x1.fffffcp-2f);
}

// (2^x - 1) / x, on [-0.5, 0.5001]. Error 2^-27.9.
$T __exp2_tail($T x) {
    $T p = 0x1.3ec49ap-13f;
    p = __ir_fma(p, x, 0x1.5f0ca8p-10f);
    p = __ir_fma(p, x, 0x1.3b31fap-7f);
    p = __ir_fma(p, x, 0x1.c6af74p-5f);
    p = __ir_fma(p, x, 0x1.ebfbd6p-3f);
    return __ir_fma(p, x, 0x1.62e43p-1f);
}

// (sinh r - r) / r^3, where x = r^2, on [0, 1]. Error 2^-25.2.
$T __sinh_tail($T x) {
    $T p = 0x1.ab5438p-13f;
    p = __ir_fma(p, x, 0x1.10f6fap-7f);
    return __ir_fma(p, x, 0x1.55559ap-3f);
}

// erf(r) / r - 1, where x = r^2, on [0, 1]. Error 2^-29.5.
$T __erf_tail($T x) {
    $T square = x * x;
    $T odd = -0x1.a5197ap-11f;
    odd = __ir_fma(odd, square, -0x1.b7fec4p-6f);
    odd = __ir_fma(odd, square, -0x1.81274p-2f);
    $T even = 0x1.4c5cb4p-14f;
    even = __ir_fma(even, square, 0x1.542fecp-8f);
    even = __ir_fma(even, square, 0x1.ce2d52p-4f);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.06eba8p-3f);
}

// log2 erfc(x + 1), on [0, 3]. Error 2^-25.3.
$T __erfc_log2($T x) {
    $T p = -0x1.b643a4p-10f;
    p = __ir_fma(p, x, 0x1.abedc4p-7f);
    p = __ir_fma(p, x, -0x1.e53078p-5f);
    p = __ir_fma(p, x, -0x1.376cbap+0f);
    p = __ir_fma(p, x, -0x1.e752d2p+1f);
    return __ir_fma(p, x, -0x1.558eaep+1f);
}

// (e^(a^2) erfc(a) / (1 - u) - 1) / u, where u = a / (a + 2) = x + 1/2, on [-0.5, 0.338]. Error 2^-25.1.
$T __erfc_scaled($T x) {
    $T square = x * x;
    $T odd = -0x1.f6509cp-5f;
    odd = __ir_fma(odd, square, 0x1.ae7c4p-4f);
    odd = __ir_fma(odd, square, -0x1.93dfb6p-3f);
    odd = __ir_fma(odd, square, 0x1.2a3f1ap-1f);
    $T even = -0x1.79fb7ap-7f;
    even = __ir_fma(even, square, -0x1.0257b2p-6f);
    even = __ir_fma(even, square, 0x1.9ccd64p-5f);
    even = __ir_fma(even, square, -0x1.822c4p-5f);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.f4f31cp-1f);
}

// (ln(1 + x) - x) / x^2, on [-0.293, 0.4143]. Error 2^-25.0.
$T __log_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.65f9d8p-4f;
    odd = __ir_fma(odd, square, 0x1.318442p-3f);
    odd = __ir_fma(odd, square, 0x1.98d29ap-3f);
    odd = __ir_fma(odd, square, 0x1.5556f4p-2f);
    $T even = -0x1.251942p-3f;
    even = __ir_fma(even, square, -0x1.5359e6p-3f);
    even = __ir_fma(even, square, -0x1.0004bp-2f);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.fffffap-2f);
}

// log2(1 + x) / x, on [-0.293, 0.4143]. Error 2^-22.3.
$T __log2_ratio($T x) {
    $T square = x * x;
    $T odd = -0x1.27c0bp-3f;
    odd = __ir_fma(odd, square, -0x1.fe1baep-3f);
    odd = __ir_fma(odd, square, -0x1.70e08cp-2f);
    odd = __ir_fma(odd, square, -0x1.71552ap-1f);
    $T even = 0x1.dde8bep-3f;
    even = __ir_fma(even, square, 0x1.261a5cp-2f);
    even = __ir_fma(even, square, 0x1.ec75cap-2f);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.715476p+0f);
}

// 2 (atanh s - s - s^3 / 3) / s^5, where x = s^2, on [0, 0.02944]. Error 2^-36.8.
$T __atanh_tail($T x) {
    $T p = 0x1.dfa10ep-3f;
    p = __ir_fma(p, x, 0x1.24528p-2f);
    return __ir_fma(p, x, 0x1.999ap-2f);
}

// (sin r - r) / r^3, where x = r^2, on [0, 0.63]. Error 2^-27.9.
$T __sin_tail($T x) {
    $T p = -0x1.991ec4p-13f;
    p = __ir_fma(p, x, 0x1.1106ccp-7f);
    return __ir_fma(p, x, -0x1.555544p-3f);
}

// (sin r - r) / r^3, where x = r^2, on [0, 2.47]. Error 2^-27.3.
$T __wide_sin_tail($T x) {
    $T p = 0x1.5dc848p-19f;
    p = __ir_fma(p, x, -0x1.9f70eap-13f);
    p = __ir_fma(p, x, 0x1.110edap-7f);
    return __ir_fma(p, x, -0x1.55554cp-3f);
}

// (cos r - 1) / r^2, where x = r^2, on [0, 0.63]. Error 2^-33.1.
$T __cos_tail($T x) {
    $T p = 0x1.99e0e8p-16f;
    p = __ir_fma(p, x, -0x1.6c0c1ap-10f);
    p = __ir_fma(p, x, 0x1.55554ap-5f);
    return __ir_fma(p, x, -0x1p-1f);
}

// (atan r - r) / r^3, where x = r^2, on [0, 1]. Error 2^-25.8.
$T __atan_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.7ea0b4p-9f;
    odd = __ir_fma(odd, square, 0x1.61eb02p-5f);
    odd = __ir_fma(odd, square, 0x1.b4dddep-4f);
    odd = __ir_fma(odd, square, 0x1.9978eap-3f);
    $T even = -0x1.0c1404p-6f;
    even = __ir_fma(even, square, -0x1.354f22p-4f);
    even = __ir_fma(even, square, -0x1.230a7cp-3f);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.5554dcp-2f);
}

// (asin r - r) / r^3, where x = r^2, on [0, 0.25]. Error 2^-27.6.
$T __asin_tail($T x) {
    $T p = 0x1.59c6cap-5f;
    p = __ir_fma(p, x, 0x1.8bbb98p-6f);
    p = __ir_fma(p, x, 0x1.74899cp-5f);
    p = __ir_fma(p, x, 0x1.33016ep-4f);
    return __ir_fma(p, x, 0x1.5555cap-3f);
}

// ((1 + x)^0.8 - 1) / x, on [-0.7, 0]. Error 2^-22.8.
$T __srgb_decode_tail($T x) {
    $T square = x * x;
    $T odd = -0x1.95e138p-3f;
    odd = __ir_fma(odd, square, -0x1.a518dep-2f);
    odd = __ir_fma(odd, square, -0x1.32c9eep-4f);
    odd = __ir_fma(odd, square, -0x1.4a53f6p-4f);
    $T even = -0x1.af6bfp-2f;
    even = __ir_fma(even, square, -0x1.88db8ap-3f);
    even = __ir_fma(even, square, 0x1.7c71e4p-6f);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.999776p-1f);
}

// ((1 + x)^(5/3) - 1) / x, on [-0.764, 0]. Error 2^-19.4.
$T __srgb_encode_tail($T x) {
    $T p = 0x1.00d0bcp-4f;
    p = __ir_fma(p, x, 0x1.4c567cp-4f);
    p = __ir_fma(p, x, 0x1.42b282p-4f);
    p = __ir_fma(p, x, -0x1.69d99ep-5f);
    p = __ir_fma(p, x, 0x1.1da63p-1f);
    return __ir_fma(p, x, 0x1.aab17p+0f);
}

@ E=double N=any

// (e^x - 1 - x) / x^2, on [-0.3467, 0.3468]. Error 2^-57.9.
$T __exp_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.ad9f00dea038p-26;
    odd = __ir_fma(odd, square, 0x1.71df11bec010fp-19);
    odd = __ir_fma(odd, square, 0x1.a01a0132f64dp-13);
    odd = __ir_fma(odd, square, 0x1.11111111262c4p-7);
    odd = __ir_fma(odd, square, 0x1.55555555555p-3);
    $T even = 0x1.28ae2446dec27p-22;
    even = __ir_fma(even, square, 0x1.a0199939065abp-16);
    even = __ir_fma(even, square, 0x1.6c16c18482931p-10);
    even = __ir_fma(even, square, 0x1.5555555550699p-5);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.000000000000ap-1);
}

// (2^x - 1) / x, on [-0.5, 0.5001]. Error 2^-57.4.
$T __exp2_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.e61b01176bc52p-28;
    odd = __ir_fma(odd, square, 0x1.62bfc7d15d6efp-20);
    odd = __ir_fma(odd, square, 0x1.4309130ec096p-13);
    odd = __ir_fma(odd, square, 0x1.3b2ab6fba01acp-7);
    odd = __ir_fma(odd, square, 0x1.ebfbdff82c5a4p-3);
    $T even = 0x1.e9577df04f1cp-32;
    even = __ir_fma(even, square, 0x1.b5253454ee9d7p-24);
    even = __ir_fma(even, square, 0x1.ffcbfc5eb6ecbp-17);
    even = __ir_fma(even, square, 0x1.5d87fe789ff99p-10);
    even = __ir_fma(even, square, 0x1.c6b08d704a127p-5);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.62e42fefa39efp-1);
}

// (sinh r - r) / r^3, where x = r^2, on [0, 1]. Error 2^-61.5.
$T __sinh_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.6118e074b1e6ep-33;
    odd = __ir_fma(odd, square, 0x1.71de3a40584dep-19);
    odd = __ir_fma(odd, square, 0x1.111111111104p-7);
    $T even = 0x1.b52e64da92c27p-41;
    even = __ir_fma(even, square, 0x1.ae646b4b3abbdp-26);
    even = __ir_fma(even, square, 0x1.a01a01a0318c4p-13);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.5555555555556p-3);
}

// erf(r) / r - 1, where x = r^2, on [0, 1]. Error 2^-55.9.
$T __erf_tail($T x) {
    $T square = x * x;
    $T odd = -0x1.ac17b7e445d29p-31;
    odd = __ir_fma(odd, square, -0x1.5c0ba37ec3177p-23);
    odd = __ir_fma(odd, square, -0x1.f4ca5b2fc433cp-17);
    odd = __ir_fma(odd, square, -0x1.c02db03fa30dap-11);
    odd = __ir_fma(odd, square, -0x1.b82ce311f6f9fp-6);
    odd = __ir_fma(odd, square, -0x1.812746b0379b5p-2);
    $T even = 0x1.d73c99c856701p-27;
    even = __ir_fma(even, square, 0x1.b9807a03ec1cbp-20);
    even = __ir_fma(even, square, 0x1.f9a2bb437a4e7p-14);
    even = __ir_fma(even, square, 0x1.565bccf906919p-8);
    even = __ir_fma(even, square, 0x1.ce2f21a040bp-4);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.06eba8214db68p-3);
}

// log2 erfc(x + 1), on [0, 5]. Error 2^-52.5.
$T __erfc_log2($T x) {
    $T square = x * x;
    $T odd = -0x1.aa7a1a860a47ep-35;
    odd = __ir_fma(odd, square, -0x1.13d6cb255398ap-32);
    odd = __ir_fma(odd, square, 0x1.328af28e71752p-21);
    odd = __ir_fma(odd, square, 0x1.e29f03257c8d8p-17);
    odd = __ir_fma(odd, square, 0x1.3fc8d83e33115p-15);
    odd = __ir_fma(odd, square, -0x1.76033a05a708p-9);
    odd = __ir_fma(odd, square, -0x1.eb31365bc8f96p-5);
    odd = __ir_fma(odd, square, -0x1.e75328fe78994p+1);
    $T even = 0x1.57a6f8a1070d7p-31;
    even = __ir_fma(even, square, -0x1.c22219a1c90efp-25);
    even = __ir_fma(even, square, -0x1.d301a5bda31d2p-19);
    even = __ir_fma(even, square, -0x1.4bf4beba5232dp-15);
    even = __ir_fma(even, square, 0x1.66ee95f275e3cp-12);
    even = __ir_fma(even, square, 0x1.da575d60c721cp-7);
    even = __ir_fma(even, square, -0x1.37627e9b6e743p+0);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.558eada6637f5p+1);
}

// (e^(a^2) erfc(a) / (1 - u) - 1) / u, where u = a / (a + 2) = x + 1/2, on [-0.5, 0.433]. Error 2^-55.7.
$T __erfc_scaled($T x) {
    $T square = x * x;
    $T odd = -0x1.9a066d7527576p-5;
    odd = __ir_fma(odd, square, 0x1.204b4337ec28p-4);
    odd = __ir_fma(odd, square, -0x1.20748fdfe9d08p-6);
    odd = __ir_fma(odd, square, -0x1.61d93ef593612p-5);
    odd = __ir_fma(odd, square, 0x1.c9d086ec6bc1dp-5);
    odd = __ir_fma(odd, square, -0x1.9d8df95f732abp-6);
    odd = __ir_fma(odd, square, -0x1.22445481d949p-6);
    odd = __ir_fma(odd, square, 0x1.aa6f32c98bdf1p-5);
    odd = __ir_fma(odd, square, -0x1.385b8c8876274p-4);
    odd = __ir_fma(odd, square, 0x1.b4bfd69021ff1p-4);
    odd = __ir_fma(odd, square, -0x1.93fdf28108c45p-3);
    odd = __ir_fma(odd, square, 0x1.2a3f2c40b0235p-1);
    $T even = -0x1.356ecca808b8cp-5;
    even = __ir_fma(even, square, 0x1.51ac7ad98c881p-4);
    even = __ir_fma(even, square, -0x1.33ed23789eacbp-4);
    even = __ir_fma(even, square, 0x1.5ce939b9fe7afp-6);
    even = __ir_fma(even, square, 0x1.04cd0148185f6p-5);
    even = __ir_fma(even, square, -0x1.b59bbecba6f35p-5);
    even = __ir_fma(even, square, 0x1.670872c3fdcc2p-5);
    even = __ir_fma(even, square, -0x1.1a453f231843cp-6);
    even = __ir_fma(even, square, -0x1.fa81b336720fap-7);
    even = __ir_fma(even, square, 0x1.9c7d895fc9c82p-5);
    even = __ir_fma(even, square, -0x1.8227b33fe25d6p-5);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.f4f31c95a7114p-1);
}

// 2 (atanh s - s - s^3 / 3) / s^5, where x = s^2, on [0, 0.02944]. Error 2^-66.3.
$T __atanh_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.0f7fc56a615edp-3;
    odd = __ir_fma(odd, square, 0x1.745ce9d982332p-3);
    odd = __ir_fma(odd, square, 0x1.2492492457bc8p-2);
    $T even = 0x1.0e43ebddd5837p-3;
    even = __ir_fma(even, square, 0x1.3b1eedb1309cp-3);
    even = __ir_fma(even, square, 0x1.c71c722d85df4p-3);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.9999999999b31p-2);
}

// (sin r - r) / r^3, where x = r^2, on [0, 0.617]. Error 2^-58.0.
$T __sin_tail($T x) {
    $T p = 0x1.5d93930910022p-33;
    p = __ir_fma(p, x, -0x1.ae5e68713e161p-26);
    p = __ir_fma(p, x, 0x1.71de357af5517p-19);
    p = __ir_fma(p, x, -0x1.a01a019c16052p-13);
    p = __ir_fma(p, x, 0x1.111111110f8a6p-7);
    return __ir_fma(p, x, -0x1.5555555555549p-3);
}

// (cos r - 1) / r^2, where x = r^2, on [0, 0.617]. Error 2^-64.1.
$T __cos_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.1ee9e13d720e7p-29;
    odd = __ir_fma(odd, square, 0x1.a01a019c974c6p-16);
    odd = __ir_fma(odd, square, 0x1.555555555554bp-5);
    $T even = -0x1.8fa9811e90d09p-37;
    even = __ir_fma(even, square, -0x1.27e4f7f8c196p-22);
    even = __ir_fma(even, square, -0x1.6c16c16c1504ap-10);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1p-1);
}

// (atan r - r) / r^3, where x = r^2, on [0, 1]. Error 2^-55.0.
$T __atan_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.d35882b0e900dp-13;
    odd = __ir_fma(odd, square, 0x1.f92457b771749p-9);
    odd = __ir_fma(odd, square, 0x1.16164f66cceap-6);
    odd = __ir_fma(odd, square, 0x1.170db1c21e375p-5);
    odd = __ir_fma(odd, square, 0x1.7ee1dbdba983p-5);
    odd = __ir_fma(odd, square, 0x1.e177e75dbd57bp-5);
    odd = __ir_fma(odd, square, 0x1.3b12b2401b2f9p-4);
    odd = __ir_fma(odd, square, 0x1.c71c709cfbff5p-4);
    odd = __ir_fma(odd, square, 0x1.9999999983f17p-3);
    $T even = -0x1.539302820e28bp-16;
    even = __ir_fma(even, square, -0x1.30f430e192a3ap-10);
    even = __ir_fma(even, square, -0x1.2cd647f1b08e1p-7);
    even = __ir_fma(even, square, -0x1.a710f9a5aef9p-6);
    even = __ir_fma(even, square, -0x1.4f40697350039p-5);
    even = __ir_fma(even, square, -0x1.ad32023cb2256p-5);
    even = __ir_fma(even, square, -0x1.1108985c8240cp-4);
    even = __ir_fma(even, square, -0x1.745d022031173p-4);
    even = __ir_fma(even, square, -0x1.2492491f9c478p-3);
    return __ir_fma(__ir_fma(even, x, odd), x, -0x1.555555555544ap-2);
}

// (asin r - r) / r^3, where x = r^2, on [0, 0.25]. Error 2^-55.9.
$T __asin_tail($T x) {
    $T square = x * x;
    $T odd = 0x1.05c8f17d7c3c4p-5;
    odd = __ir_fma(odd, square, 0x1.40a7b73aff595p-6);
    odd = __ir_fma(odd, square, 0x1.8ee2f14c3c181p-7);
    odd = __ir_fma(odd, square, 0x1.1c6c248213015p-6);
    odd = __ir_fma(odd, square, 0x1.f1c72c6b4d421p-6);
    odd = __ir_fma(odd, square, 0x1.333333336f82dp-4);
    $T even = -0x1.0ae4f21d9e575p-6;
    even = __ir_fma(even, square, 0x1.aac287d12949ap-8);
    even = __ir_fma(even, square, 0x1.c6f8bf66ceb87p-7);
    even = __ir_fma(even, square, 0x1.6e89efae36009p-6);
    even = __ir_fma(even, square, 0x1.6db6db41d9285p-5);
    return __ir_fma(__ir_fma(even, x, odd), x, 0x1.5555555555387p-3);
}
