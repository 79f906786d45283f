//! Numbers, and the postfix arithmetic that may stand for one: `(12.47 3 sqrt /)`.

use super::Read;
use super::value::Value;

pub(super) fn plain(value: &Value) -> Read<f64> {
    let number = value.text().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| value.is_not("a number", "write digits with a decimal point, and no unit"))
}

pub(super) fn postfix(value: &Value) -> Read<f64> {
    let help = "give one number, or postfix arithmetic such as `(8 1000 /)`";
    let unfit = || value.is_not("one finite number", help);
    let mut stack = Vec::new();
    for item in value.list()? {
        let word = item.lowercase();
        let mut pop = || stack.pop().ok_or_else(unfit);
        let result = if let Some(function) = unary(&word) {
            function(pop()?)
        } else if let Some(function) = binary(&word) {
            let right = pop()?;
            function(pop()?, right)
        } else if word == "pi" {
            std::f64::consts::PI
        } else {
            plain(&item)?
        };
        stack.push(result);
    }
    match stack[..] {
        [number] if number.is_finite() => Ok(number),
        _ => Err(unfit()),
    }
}

/// Angles are in degrees.
fn unary(word: &str) -> Option<fn(f64) -> f64> {
    Some(match word {
        "sqr" => |x| x * x,
        "sqrt" => libm::sqrt,
        "inv" => f64::recip,
        "ln" => libm::log,
        "exp" => libm::exp,
        "log10" => libm::log10,
        "sin" => |x| libm::sin(x.to_radians()),
        "cos" => |x| libm::cos(x.to_radians()),
        "tan" => |x| libm::tan(x.to_radians()),
        "asin" => |x| libm::asin(x).to_degrees(),
        "acos" => |x| libm::acos(x).to_degrees(),
        "atan" => |x| libm::atan(x).to_degrees(),
        _ => return None,
    })
}

fn binary(word: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match word {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "^" => libm::pow,
        _ => return None,
    })
}
