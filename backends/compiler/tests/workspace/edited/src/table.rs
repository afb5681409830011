pub static OFFSET: usize = 0;
