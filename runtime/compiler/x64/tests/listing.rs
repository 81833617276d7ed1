//! The common patterns fold into single instructions.

/// The mnemonics of the function's first loop, if it has one, or else of all of it.
fn mnemonics(body: &str) -> String {
    let module = oxalis_ir::parse(&format!("fn f -> void {{\n{body}\n}}")).unwrap();
    let listing = oxalis_x64::assembly(&module, oxalis_ir::FuncId(0));
    let code = listing.split_once(".b1:").map_or(listing.as_str(), |(_, looped)| looped);
    let names = code.lines().filter_map(|line| line.strip_prefix("    ")?.split(' ').next());
    names.take_while(|&name| name != "vzeroupper").collect::<Vec<_>>().join(" ")
}

#[test]
fn a_dot_product_loop_has_no_moves() {
    let found = mnemonics(
        "b0(a: ptr, b: ptr, n: i64): jump b1(0:i64, 0.0:f32x8)
         b1(i: i64, sum: f32x8):
            offset: i64 = shl i, 2:i64
            p: ptr = ptradd a, offset
            q: ptr = ptradd b, offset
            x: f32 = load.global.4 p
            xs: f32x8 = splat x
            ys: f32x8 = load.global.4 q
            negated: f32x8 = fneg xs
            next: f32x8 = fma negated, ys, sum
            j: i64 = add i, 1:i64
            more: bool = slt j, n
            branch more, b1(j, next), b2
         b2:
            store.global.4 a, next
            return",
    );
    assert_eq!(found, "vpbroadcastd vfnmadd231ps add cmp jl vmovups");
}

#[test]
fn bytes_widen_straight_from_memory() {
    let found = mnemonics(
        "b0(p: ptr):
            bytes: i8x16 = load.global.1 p
            words: i32x16 = zext bytes
            store.global.4 p, words
            return",
    );
    assert_eq!(found, "vpmovzxbd vpmovzxbd vmovups vmovups");
}
