//! Slices, text and iterators.

use std::fmt::Write;

/// Text in a fixed array.
struct Text([u8; 48], usize);

impl Write for Text {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.get_mut(self.1..self.1 + text.len()).ok_or(std::fmt::Error)?.copy_from_slice(text.as_bytes());
        self.1 += text.len();
        Ok(())
    }
}

impl Text {
    fn of(message: std::fmt::Arguments<'_>) -> Self {
        let mut text = Self([0; _], 0);
        _ = text.write_fmt(message);
        text
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.0[..self.1]).unwrap()
    }
}

/// Depends on each element and on its place.
fn digest(list: &[u32]) -> u64 {
    list.iter().fold(0, |sum: u64, &n| sum.wrapping_mul(1_000_003).wrapping_add(n.into()))
}

const WORDS: [&str; 5] = ["einkorn", "emmer", "", "spelt, durum", "grünkern"];

agree!(
    // The merge of a short sort steps its pointers by the sign extension of a flag and of its negation.
    sort_short = |input| {
        let mut list = input.list::<20>(50);
        list[..input.c as usize % 21].sort_unstable();
        list
    },
    sort_long = |input| {
        let mut list = input.list::<100>(1000);
        list.sort_unstable_by_key(|&n| std::cmp::Reverse(n));
        (digest(&list), list.is_sorted())
    },
    sort_floats = |input| {
        let mut list = [input.x, input.y, input.z, 0.0, -0.0, 1.0, input.a as f64];
        list.sort_unstable_by(f64::total_cmp);
        list
    },
    select = |input| *input.list::<40>(100).select_nth_unstable(input.a as usize % 40).1,
    search = |input| {
        let list: [u64; 30] = std::array::from_fn(|k| (k * k) as u64);
        (
            list.binary_search(&(input.a % 900)),
            list.partition_point(|&n| n < input.b),
            list.contains(&input.c),
        )
    },
    compare_bytes = |input| {
        let bytes = input.list::<24>(2).map(|n| n as u8 * 200);
        let (left, right) = (&bytes[..input.a as usize % 5], &bytes[12..12 + input.b as usize % 5]);
        (
            left == right,
            left.cmp(right),
            bytes.starts_with(right),
            bytes[..12] == bytes[12..],
            bytes.contains(&7),
        )
    },
    compare_numbers = |input| {
        let (list, len) = (input.list::<8>(2), input.a as usize % 5);
        (
            list[..len] == list[4..4 + len],
            list[..len].cmp(&list[4..]),
            [input.x, input.y].partial_cmp(&[input.z, 0.0]),
        )
    },
    rearrange = |input| {
        let (mut list, at) = (input.list::<23>(1000), input.a as usize % 23);
        list.rotate_left(at);
        list[at..].reverse();
        list.swap(at, input.b as usize % 23);
        list
    },
    overlapping_copies = |input| {
        let (mut list, [from, to, len]) =
            (input.list::<20>(1000), [input.a, input.b, input.c].map(|n| n as usize % 10));
        list.copy_within(from..from + len, to);
        list[..len / 2].fill(9);
        list
    },
    unaligned = |input| {
        let (bytes, at) = (input.list::<32>(256).map(|n| n as u8), input.a as usize % 16);
        let word = u64::from_le_bytes(*bytes[at..].first_chunk().unwrap());
        (
            word,
            u128::from_be_bytes(*bytes[at..].first_chunk().unwrap()),
            f32::from_ne_bytes(*bytes[at..].first_chunk().unwrap()),
        )
    },
    windows_and_chunks = |input| {
        let list = input.list::<17>(5);
        let rises = list.windows(2).filter(|pair| pair[0] < pair[1]).count();
        let chunks = list.rchunks(input.a as usize % 6 + 1).map(digest).fold(0, |a, b| a ^ b);
        (rises, chunks, list.chunk_by(|a, b| a == b).count(), list.split(|&n| n == 0).map(<[_]>::len).max())
    },
    adapters = |input| {
        let list = input.list::<16>(100);
        let pairs = list.iter().zip(list.iter().rev()).skip(1).step_by(input.a as usize % 3 + 1);
        let sums = pairs.scan(0, |sum, (a, b)| Some(std::mem::replace(sum, *sum + a * b)));
        sums.chain(0..3).take_while(|&sum| sum < 20_000).enumerate().map(|(k, sum)| k as u32 ^ sum).max()
    },
    nested_iterators = |input| {
        let mut items =
            (0..input.a % 6).flat_map(|i| (i..=input.b % 7).rev().map(move |j| i * 10 + j)).peekable();
        (
            items.next_if(|n| n % 2 == 0),
            items.clone().last(),
            items.clone().position(|n| n > 20),
            items.sum::<u64>(),
        )
    },
    float_folds = |input| {
        let list = input.tame::<12>();
        let least = list.into_iter().min_by(f64::total_cmp);
        (list.iter().sum::<f64>(), list.iter().map(|&x| x as f32).product::<f32>(), least)
    },
    text = |input| {
        let word = WORDS[input.a as usize % 5];
        let letter = word.chars().nth(input.b as usize % 8);
        (
            letter,
            word.find("rn"),
            word.split(", ").count(),
            word.cmp(WORDS[input.c as usize % 5]),
            word.trim_end_matches('n').len(),
        )
    },
    characters = |input| char::from_u32(input.a as u32 % 0x800).map(|c| (
        c.is_alphabetic(),
        c.to_uppercase().next(),
        c.to_digit(16)
    )),
    format_and_parse_integers = |input| {
        let text = Text::of(format_args!("{:+}", input.wide().1 as i128));
        (
            text.1,
            text.as_str().parse::<i64>().ok(),
            bytemuck::cast::<_, [u64; 6]>(Text::of(format_args!("{:#012x}", input.a)).0),
        )
    },
    format_and_parse_floats = |input| {
        let text = Text::of(format_args!("{:e}", input.x));
        (
            text.as_str().parse::<f64>().ok(),
            bytemuck::cast::<_, [u64; 6]>(Text::of(format_args!("{:9.3}", input.q)).0),
        )
    },
);
