//! The `#[observe]` attribute and `Fields` derive. Use them through `gridwitness-sim-core`.

mod fields;
mod observe;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Exposes methods of an `impl` block as observation sites.
///
/// Put `#[observe(probe = ARGUMENT)]` on the block, naming the argument through which its methods
/// reach the probe (anything that is `AsMut<Probe>`). The type keeps its first site's id in a
/// field `sites`, which it gets from the generated `Self::expose_sites(probe)`.
///
/// Then put `#[observe(...)]` on each method to expose. It gets an `execution` and a `return`
/// site, whose fields are chosen in the brackets:
///
/// | Entry | Meaning |
/// |---|---|
/// | `round` | the argument `round` |
/// | `outbox: u32 = self.outbox` | any expression, read as the site is passed |
/// | `result` | the return value, at the `return` site |
/// | `calls(Thermostat::set)` | a `call` and a `return` site around each `.set(..)` in the body |
#[proc_macro_attribute]
pub fn observe(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let options = parse_macro_input!(arguments);
    let block = parse_macro_input!(item);
    observe::expand(&options, block).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Reports every named field of a struct at the sites that it passes.
#[proc_macro_derive(Fields)]
pub fn derive_fields(item: TokenStream) -> TokenStream {
    fields::expand(&parse_macro_input!(item)).into()
}

/// The path to `gridwitness_sim_core::observe` from the crate that is being compiled.
fn runtime() -> proc_macro2::TokenStream {
    quote::quote!(::gridwitness_sim_core::observe)
}
