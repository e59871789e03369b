use crate::*;

fn evaluate(compiler: &Compiler, query: &str, arguments: &[i64]) -> Result<i64, Error> {
    compiler.evaluate("gfx942".parse().unwrap(), &format!("tile_query_{query}"), arguments)
}

#[test]
fn queries_give_what_their_c_says() {
    let compiler = compiler();
    for (query, arguments, expected) in [
        ("bytes", &[3, 10][..], 426),
        ("bytes", &[-2, -5], -85),
        ("power", &[1000], 1024),
        ("power", &[(1 << 40) + 1], 1 << 41),
        ("table", &[1], -7),
        ("byte_of", &[200], 200),
        ("gcd", &[1071, 462], 21),
        ("fits", &[65536], 1),
        ("fits", &[65537], 0),
        ("share", &[0xffff_fffe, 2], 0x7fff_ffff),
    ] {
        assert_eq!(
            evaluate(&compiler, query, arguments).unwrap(),
            expected,
            "{query}{arguments:?}"
        );
    }
}

#[test]
fn a_query_with_no_constant_answer_is_an_error() {
    let compiler = compiler();
    assert_fails(evaluate(&compiler, "bytes", &[1]), &["`i32 (i32, i32)`", "one integer for each"]);
    assert_fails(evaluate(&compiler, "table", &[256]), &["within its range"]);
    assert_fails(evaluate(&compiler, "table", &[3]), &["no constant result"]);
    assert_fails(evaluate(&compiler, "share", &[1, 0]), &["no constant result"]);
    assert_fails(evaluate(&compiler, "lane", &[]), &["no constant result"]);
    assert_fails(evaluate(&compiler, "bytse", &[]), &["did you mean `tile_query_bytes`?"]);
}
