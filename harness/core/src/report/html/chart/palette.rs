//! Colours and symbols. Every arm has both, so that nothing depends on colour alone.

use std::fmt::Write;

use plotters::style::RGBColor;

/// A figure is drawn in the light colour, and saved in it. A dark page swaps it by a style rule.
#[derive(Clone, Copy)]
pub struct Colour {
    light: u32,
    dark: u32,
}

pub const PAPER: Colour = Colour { light: 0x00FF_FFFF, dark: 0x0017_1C23 };
pub const INK: Colour = Colour { light: 0x001B_222C, dark: 0x00E6_EAF0 };
pub const MUTED: Colour = Colour { light: 0x0059_6370, dark: 0x009D_A8B6 };
pub const GRID: Colour = Colour { light: 0x00E6_E9EE, dark: 0x002B_333E };
pub const WARNING: Colour = Colour { light: 0x008A_5300, dark: 0x00F0_BC5E };
const PALE: Colour = Colour { light: 0x00BE_C6D1, dark: 0x004A_5563 };
const BASELINE: Colour = Colour { light: 0x0066_707D, dark: 0x00A6_B0BD };

/// After Okabe and Ito's palette for colour-blind readers.
const MESHES: [Colour; 5] = [
    Colour { light: 0x0000_6CB8, dark: 0x005C_B4F2 },
    Colour { light: 0x00D0_5800, dark: 0x00FF_964F },
    Colour { light: 0x0000_8A64, dark: 0x003F_CFA2 },
    Colour { light: 0x00B0_4E8C, dark: 0x00E8_9ACB },
    Colour { light: 0x009A_7B00, dark: 0x00E3_CC52 },
];

/// One more than there are colours, so that pairs repeat only after thirty arms.
const SYMBOLS: [Symbol; 6] =
    [Symbol::Disc, Symbol::Square, Symbol::Up, Symbol::Diamond, Symbol::Down, Symbol::Plus];

#[derive(Clone, Copy)]
pub enum Symbol {
    Ring,
    Disc,
    Square,
    Up,
    Diamond,
    Down,
    Plus,
    Cross,
    /// A wide ring, to go around another symbol.
    Halo,
}

/// How one series is told from the others.
#[derive(Clone, Copy)]
pub struct Key {
    pub colour: Colour,
    pub symbol: Symbol,
}

impl Key {
    pub const INK: Self = Self { colour: INK, symbol: Symbol::Disc };
    pub const FLAGGED: Self = Self { colour: WARNING, symbol: Symbol::Halo };
    /// Pale beside strong, which survives printing in grey.
    pub const APPS: Self = Self { colour: PALE, symbol: Symbol::Square };
    pub const PROXIES: Self = Self { colour: MESHES[0], symbol: Symbol::Square };

    pub fn of_arm(index: usize) -> Self {
        match index.checked_sub(1) {
            None => Self { colour: BASELINE, symbol: Symbol::Ring },
            Some(mesh) => {
                Self { colour: MESHES[mesh % MESHES.len()], symbol: SYMBOLS[mesh % SYMBOLS.len()] }
            }
        }
    }

    pub fn crossed(self) -> Self {
        Self { symbol: Symbol::Cross, ..self }
    }
}

impl Colour {
    pub fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.light.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

/// The rules that recolour the figures on a dark screen.
pub fn stylesheet() -> String {
    let mut rules = String::new();
    let all = [PAPER, INK, MUTED, GRID, WARNING, PALE, BASELINE].into_iter().chain(MESHES);
    for Colour { light, dark } in all {
        for paint in ["fill", "stroke"] {
            writeln!(rules, "svg [{paint}=\"#{light:06X}\"] {{ {paint}: #{dark:06X}; }}")
                .expect("writing to memory works");
        }
    }
    format!("@media screen and (prefers-color-scheme: dark) {{\n{rules}}}")
}
