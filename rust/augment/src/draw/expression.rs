//! Arithmetic on random draws and on the image's size, with which a lowering states how its library draws.
//!
//! Every value is a list of numbers. A list of one goes with a list of any length, as in NumPy. A term is worked out at
//! most once, and only when it is needed; each that is random has a stream of its own, so that the order changes nothing.

use std::rc::Rc;

use serde::Deserialize;
use stoker_image::Shape;
use stoker_image::geometry::polygon::Edges;
use stoker_runtime::cancel::checkpoint;
use stoker_runtime::random::{Key, Purpose, Stream};
use stoker_runtime::{Error, Result};

/// The place of a term among those of its list.
pub type Id = usize;
pub type Values = Rc<[f64]>;

const MOST_VALUES: usize = 1 << 24;
/// Terms are worked out by recursion.
const MOST_DEPTH: usize = 500;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Term {
    Constant(Vec<f64>),
    /// The height, the width and the channels of the image.
    Shape(usize),
    /// One of x1, y1, x2 and y2, of each box that is still in view.
    Boxes(usize),
    /// The whole numbers from 0 up to this one.
    Range(Id),
    /// So many draws from 0 up to 1.
    Uniform(Id),
    Normal(Id),
    Beta(Id, Id),
    Permutation(Id),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Where(Id, Id, Id),
    Join(Vec<Id>),
    /// The values of the first at the places that the second gives.
    Take(Id, Id),
    Reduce(Reduction, Id),
    /// `result`, once `accepted` holds. The terms `redrawn` are forgotten before each try.
    Retry {
        tries: usize,
        accepted: Id,
        result: Id,
        otherwise: Id,
        redrawn: Vec<Id>,
    },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unary {
    Abs,
    Floor,
    Ceil,
    Trunc,
    /// Halves go to the even number, as in Python.
    Round,
    /// To the nearest float32.
    Single,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Tan,
}

/// Comparisons give 0 or 1.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Arctan2,
    Minimum,
    Maximum,
    Less,
    LessEqual,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reduction {
    Count,
    Sum,
    RunningSum,
    Min,
    Max,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct Terms(Vec<Term>);

impl Terms {
    pub fn needs_boxes(&self) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Boxes(_)))
    }

    /// The last term, where no image is at hand.
    pub fn number(&self, stream: &mut Stream) -> Result<f64> {
        Evaluation::new(self, stream, None, Vec::new()).number(self.0.len().saturating_sub(1))
    }
}

pub struct Evaluation<'a> {
    terms: &'a [Term],
    key: Key,
    shape: Option<Shape>,
    boxes: Vec<Edges>,
    known: Vec<Option<Values>>,
    streams: Vec<Option<Stream>>,
    depth: usize,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        Terms(terms): &'a Terms,
        stream: &mut Stream,
        shape: Option<Shape>,
        boxes: Vec<Edges>,
    ) -> Self {
        let key = Key::new(stream.next_u64(), 0, Purpose::Augment);
        Self {
            terms,
            key,
            shape,
            boxes,
            known: vec![None; terms.len()],
            streams: vec![None; terms.len()],
            depth: 0,
        }
    }

    pub fn values(&mut self, id: Id) -> Result<Values> {
        match self.known.get(id) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) if self.depth < MOST_DEPTH => {}
            _ => return Err(Error::argument("an expression is nested too deeply, or lacks a term")),
        }
        self.depth += 1;
        let values = self.work_out(id)?;
        self.depth -= 1;
        Ok(self.known[id].insert(values).clone())
    }

    /// Exactly so many finite numbers.
    pub fn numbers<const COUNT: usize>(&mut self, id: Id) -> Result<[f64; COUNT]> {
        let values = self.values(id)?;
        let numbers =
            <[f64; COUNT]>::try_from(&*values).ok().filter(|all| all.iter().all(|value| value.is_finite()));
        numbers.ok_or_else(|| Error::argument(format!("drew {values:?}, and needs {COUNT} finite numbers")))
    }

    pub fn number(&mut self, id: Id) -> Result<f64> {
        self.numbers(id).map(|[number]| number)
    }

    pub fn holds(&mut self, id: Id) -> Result<bool> {
        Ok(self.number(id)? != 0.0)
    }

    /// Exactly so many sizes or places.
    pub fn counts<const COUNT: usize>(&mut self, id: Id) -> Result<[usize; COUNT]> {
        let numbers = self.numbers::<COUNT>(id)?;
        match numbers.iter().all(|number| (0.0..=MOST_VALUES as f64).contains(number)) {
            true => Ok(numbers.map(|number| number as usize)),
            false => {
                Err(Error::argument(format!("drew {numbers:?}, and needs numbers from 0 to {MOST_VALUES}")))
            }
        }
    }

    fn stream(&mut self, id: Id) -> &mut Stream {
        self.streams[id].get_or_insert_with(|| self.key.stream(id as u64, 0))
    }

    fn draws(&mut self, id: Id, count: Id, draw: impl Fn(&mut Stream) -> f64) -> Result<Values> {
        let ([count], stream) = (self.counts(count)?, self.stream(id));
        Ok((0..count).map(|_| draw(stream)).collect())
    }

    fn work_out(&mut self, id: Id) -> Result<Values> {
        Ok(match self.terms[id] {
            Term::Constant(ref values) => values[..].into(),
            Term::Shape(axis) => {
                let shape = self
                    .shape
                    .ok_or_else(|| Error::argument("a parameter cannot depend on the image's size"))?;
                [[shape.height, shape.width, shape.channels][axis.min(2)] as f64].into()
            }
            Term::Boxes(edge) => self.boxes.iter().map(|edges| edges[edge.min(3)]).collect(),
            Term::Range(count) => (0..self.counts::<1>(count)?[0]).map(|number| number as f64).collect(),
            Term::Uniform(count) => self.draws(id, count, Stream::unit)?,
            Term::Normal(count) => self.draws(id, count, Stream::normal)?,
            Term::Beta(alpha, beta) => {
                let (alpha, beta) = (self.number(alpha)?.max(1e-30), self.number(beta)?.max(1e-30));
                [self.stream(id).beta(alpha, beta)].into()
            }
            Term::Permutation(count) => {
                let mut numbers =
                    Vec::from_iter((0..self.counts::<1>(count)?[0]).map(|number| number as f64));
                self.stream(id).shuffle(&mut numbers);
                numbers.into()
            }
            Term::Unary(function, values) => {
                self.values(values)?.iter().map(|&value| function.of(value)).collect()
            }
            Term::Binary(function, first, second) => {
                let (first, second) = (self.values(first)?, self.values(second)?);
                let places = 0..common_len(&[&first, &second])?;
                places.map(|place| function.of(at(&first, place), at(&second, place))).collect()
            }
            Term::Where(condition, then, otherwise) => match *self.values(condition)? {
                [holds] => self.values(if holds != 0.0 { then } else { otherwise })?,
                ref holds => {
                    let (then, otherwise) = (self.values(then)?, self.values(otherwise)?);
                    let places = 0..common_len(&[holds, &then, &otherwise])?;
                    places
                        .map(|place| at(if holds[place] != 0.0 { &then } else { &otherwise }, place))
                        .collect()
                }
            },
            Term::Join(ref parts) => {
                parts.iter().map(|&part| self.values(part)).collect::<Result<Vec<_>>>()?.concat().into()
            }
            Term::Take(values, places) => {
                let values = self.values(values)?;
                let take = |&place: &f64| {
                    let found = values.get(place as usize).filter(|_| place >= 0.0).copied();
                    found.ok_or_else(|| {
                        Error::argument(format!("drew the place {place} among {} values", values.len()))
                    })
                };
                self.values(places)?.iter().map(take).collect::<Result<_>>()?
            }
            Term::Reduce(reduction, values) => reduction.of(&self.values(values)?),
            Term::Retry { tries, accepted, result, otherwise, ref redrawn } => {
                for _ in 0..tries {
                    checkpoint()?;
                    redrawn.iter().for_each(|&term| drop(self.known.get_mut(term).map(Option::take)));
                    if self.holds(accepted)? {
                        return self.values(result);
                    }
                }
                self.values(otherwise)?
            }
        })
    }
}

fn at(values: &[f64], place: usize) -> f64 {
    values[place.min(values.len() - 1)]
}

fn common_len(lists: &[&[f64]]) -> Result<usize> {
    let mut lens = lists.iter().map(|list| list.len()).filter(|&len| len != 1);
    let first = lens.next().unwrap_or(1);
    lens.find(|&len| len != first)
        .map_or(Ok(first), |other| Err(Error::argument(format!("cannot pair {first} values with {other}"))))
}

impl Unary {
    #[inline]
    fn of(self, value: f64) -> f64 {
        match self {
            Self::Abs => value.abs(),
            Self::Floor => value.floor(),
            Self::Ceil => value.ceil(),
            Self::Trunc => value.trunc(),
            Self::Round => value.round_ties_even(),
            Self::Single => f64::from(value as f32),
            Self::Sqrt => value.sqrt(),
            Self::Exp => value.exp(),
            Self::Log => value.ln(),
            Self::Sin => value.sin(),
            Self::Cos => value.cos(),
            Self::Tan => value.tan(),
        }
    }
}

impl Binary {
    #[inline]
    fn of(self, first: f64, second: f64) -> f64 {
        match self {
            Self::Add => first + second,
            Self::Subtract => first - second,
            Self::Multiply => first * second,
            Self::Divide => first / second,
            Self::Power => first.powf(second),
            Self::Arctan2 => first.atan2(second),
            Self::Minimum => first.min(second),
            Self::Maximum => first.max(second),
            Self::Less => f64::from(first < second),
            Self::LessEqual => f64::from(first <= second),
        }
    }
}

impl Reduction {
    fn of(self, values: &[f64]) -> Values {
        let (numbers, mut total) = (values.iter().copied(), 0.0);
        match self {
            Self::Count => [values.len() as f64].into(),
            Self::Sum => [numbers.sum()].into(),
            Self::RunningSum => numbers
                .map(|value| {
                    total += value;
                    total
                })
                .collect(),
            Self::Min => [numbers.fold(f64::INFINITY, f64::min)].into(),
            Self::Max => [numbers.fold(f64::NEG_INFINITY, f64::max)].into(),
        }
    }
}
