pub fn scale(i: usize) -> usize {
    i
}
