//! `#[observe]`: rewrites the marked methods of an `impl` block, and lists their sites.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, FnArg, Ident, ImplItem, ImplItemFn, ItemImpl, Meta, Pat, Path, Result};
use syn::{ReturnType, Signature, Token, Type, parse_quote};

/// The fields in which a `tracing` event says which site it is.
const FACTS: [&str; 3] = ["kind", "method", "caller"];

/// What the attribute on the block says.
pub(crate) struct Options {
    /// With none, the sites are `tracing` events.
    probe: Option<Expr>,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        match input.parse::<Option<Ident>>()? {
            None => Ok(Self { probe: None }),
            Some(word) if word == "probe" => {
                input.parse::<Token![=]>()?;
                Ok(Self { probe: Some(input.parse()?) })
            }
            Some(word) => Err(Error::new(word.span(), "expected `probe = ARGUMENT`, or nothing")),
        }
    }
}

/// One entry of the attribute on a method.
enum Entry {
    Named(Ident),
    Computed(Box<Field>),
    Calls(Punctuated<Path, Token![,]>),
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name: Ident = input.parse()?;
        if name == "calls" && input.peek(syn::token::Paren) {
            let callees;
            syn::parenthesized!(callees in input);
            return Punctuated::parse_terminated(&callees).map(Self::Calls);
        }
        if input.parse::<Option<Token![:]>>()?.is_none() {
            return Ok(Self::Named(name));
        }
        let ty = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok(Self::Computed(Box::new(Field { name, ty, value: input.parse()? })))
    }
}

#[derive(Clone)]
struct Field {
    name: Ident,
    ty: Type,
    value: Expr,
}

impl Field {
    /// The argument called `name`, or the return value if that is `result`.
    fn named(name: Ident, signature: &Signature) -> Result<Self> {
        let argument = signature.inputs.iter().find_map(|input| match input {
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(pattern) if pattern.ident == name => Some(&typed.ty),
                _ => None,
            },
            FnArg::Receiver(_) => None,
        });
        let (ty, value) = match (argument, &signature.output) {
            (_, ReturnType::Type(_, ty)) if name == "result" => (ty, returned()),
            (Some(ty), _) => (ty, name.clone()),
            _ => {
                return Err(Error::new(
                    name.span(),
                    "no such argument; write `name: Type = value`",
                ));
            }
        };
        Ok(Self { name, ty: (**ty).clone(), value: parse_quote!(#value) })
    }
}

/// The variable for a return value, which the method's own names cannot clash with.
fn returned() -> Ident {
    Ident::new("returned", Span::mixed_site())
}

/// The sites of the block so far, as expressions that build a `Site`.
struct Sites<'a> {
    options: &'a Options,
    owner: String,
    declared: Vec<TokenStream>,
}

impl Sites<'_> {
    /// Declares a site, and returns the statement that passes through it.
    fn declare(
        &mut self,
        kind: TokenStream,
        (type_name, method): (&str, &Ident),
        caller: Option<&str>,
        fields: &[Field],
    ) -> TokenStream {
        let Some(probe) = &self.options.probe else {
            return trace(&kind.to_string().to_lowercase(), (type_name, method), caller, fields);
        };
        let (rt, index) = (crate::runtime(), self.declared.len() as u32);
        let caller = caller.map_or(quote!(None), |caller| quote!(Some(#caller)));
        let described = fields
            .iter()
            .map(|Field { name, ty, .. }| quote!(#rt::Field::of::<#ty>(stringify!(#name))));
        let location = quote_spanned!(method.span()=> ::std::panic::Location::caller());
        self.declared.push(quote! {
            #rt::Site {
                kind: #rt::SiteKind::#kind,
                type_name: #type_name,
                method: stringify!(#method),
                caller: #caller,
                fields: vec![#(#described),*],
                location: #location,
            }
        });
        let words = fields
            .iter()
            .map(|Field { ty, value, .. }| quote!(<#ty as #rt::FieldValue>::word(&(#value))));
        let record = Ident::new("record", Span::mixed_site());
        quote! {
            ::std::convert::AsMut::<#rt::Probe>::as_mut(&mut *#probe)
                .hit(self.sites.after(#index), |#record| #record.put([#(#words),*]));
        }
    }

    fn instrument(&mut self, method: &mut ImplItemFn, entries: Vec<Entry>) -> Result<()> {
        let (mut all_fields, mut callees) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                Entry::Named(name) => all_fields.push(Field::named(name, &method.sig)?),
                Entry::Computed(field) => all_fields.push(*field),
                Entry::Calls(paths) => callees.extend(paths),
            }
        }
        let fields: Vec<_> =
            all_fields.iter().filter(|field| field.name != "result").cloned().collect();
        let (owner, name) = (self.owner.clone(), &method.sig.ident);
        let enter = self.declare(quote!(Execution), (&owner, name), None, &fields);
        let leave = self.declare(quote!(Return), (&owner, name), None, &all_fields);

        let caller = format!("{owner}::{name}");
        for path in &callees {
            let [.., callee_type, callee] = Vec::from_iter(&path.segments)[..] else {
                return Err(Error::new_spanned(path, "write the callee as `Type::method`"));
            };
            let target = (&*callee_type.ident.to_string(), &callee.ident);
            let before = self.declare(quote!(Call), target, Some(&caller), &fields);
            let after = self.declare(quote!(Return), target, Some(&caller), &fields);
            let mut calls = Calls { callee: &callee.ident, before, after, found: false };
            calls.visit_block_mut(&mut method.block);
            if !calls.found {
                return Err(Error::new_spanned(path, "this method never calls it"));
            }
        }

        // The closure catches `return` and `?`, so that no exit misses the return site.
        let (body, returned) = (&method.block, returned());
        let output = match &method.sig.output {
            ReturnType::Type(_, ty) if !matches!(**ty, Type::ImplTrait(_)) => quote!(-> #ty),
            _ => quote!(),
        };
        let run = match method.sig.asyncness {
            Some(_) => quote!((async || #output #body)().await),
            None => quote!((|| #output #body)()),
        };
        method.block = parse_quote!({
            #enter
            #[allow(clippy::redundant_closure_call, clippy::let_unit_value)]
            let #returned = #run;
            #leave
            #returned
        });
        Ok(())
    }
}

/// The statement that reports a site as a `tracing` event.
fn trace(
    kind: &str,
    (type_name, method): (&str, &Ident),
    caller: Option<&str>,
    fields: &[Field],
) -> TokenStream {
    let caller = caller.iter();
    let values = fields.iter().map(|Field { name, ty, value }| match name {
        _ if FACTS.iter().any(|fact| name == fact) => {
            let problem =
                "this name is taken by a fact of the site; write `other_name: Type = value`";
            Error::new(name.span(), problem).into_compile_error()
        }
        _ => quote!(#name = ::std::convert::identity::<&#ty>(&(#value))),
    });
    quote_spanned! {method.span()=>
        ::tracing::trace!(kind = #kind, "type" = #type_name, method = stringify!(#method) #(, caller = #caller)* #(, #values)*);
    }
}

/// Wraps every call of one method in its two sites.
struct Calls<'a> {
    callee: &'a Ident,
    before: TokenStream,
    after: TokenStream,
    found: bool,
}

impl VisitMut for Calls<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if matches!(expr, Expr::MethodCall(call) if call.method == *self.callee) {
            let (before, after, returned) = (&self.before, &self.after, returned());
            *expr = parse_quote!(({ #before let #returned = #expr; #after #returned }));
            self.found = true;
        }
    }
}

pub(crate) fn expand(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let owner = match &*block.self_ty {
        Type::Path(ty) => ty.path.segments.last().map(|segment| segment.ident.to_string()),
        _ => None,
    };
    let owner = owner.ok_or_else(|| Error::new_spanned(&block.self_ty, "expected a named type"))?;
    let mut sites = Sites { options, owner, declared: Vec::new() };
    let mut marked = false;
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let Some(at) = method.attrs.iter().position(|attr| attr.path().is_ident("observe")) else {
            continue;
        };
        let entries = match method.attrs.remove(at).meta {
            Meta::Path(_) => Punctuated::new(),
            meta => meta
                .require_list()?
                .parse_args_with(Punctuated::<_, Token![,]>::parse_terminated)?,
        };
        sites.instrument(method, entries.into_iter().collect())?;
        marked = true;
    }
    if !marked {
        return Err(Error::new_spanned(&block.self_ty, "no method here is marked `#[observe]`"));
    }
    let Some((first, rest)) = sites.declared.split_first() else {
        return Ok(block.into_token_stream());
    };

    let (rt, ty, (generics, _, bounds)) =
        (crate::runtime(), &block.self_ty, block.generics.split_for_impl());
    let mut expanded = block.to_token_stream();
    expanded.extend(quote! {
        impl #generics #ty #bounds {
            /// Lists this type's sites, and returns the id to keep in its field `sites`.
            pub fn expose_sites(probe: &mut #rt::Probe) -> #rt::SiteId {
                let first = probe.expose(#first);
                #(probe.expose(#rest);)*
                first
            }
        }
    });
    Ok(expanded)
}
