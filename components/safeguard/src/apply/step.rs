//! From the caller's steps to requests: reads each step's rows, then fills and checks a request for each.

use std::rc::Rc;

use sallyport_guest::{Arguments, Method, Notice, catalog::Upload, hints, http};
use serde_json::{Map, Value};

use super::{
    template::{self, MARK, Row},
    typing,
};
use crate::{
    context::{Context, no_folder},
    execute::{
        body,
        body_check::{self, ProblemKind},
        body_type::BodyType,
        call::Call,
        exchange::{Exchange, Stop},
        list, options, query, read_only,
        route::Route,
    },
};

/// The gate has the same limit. This one spares the work of filling more.
const MAX_WRITES: usize = 5000;
const PARTS: [&str; 6] = ["each", "method", "path", "query", "body", "service"];
const EACH: &str = "`each` is a list such as /v4/Users?filter=Locked eq true, a JSON array, file:NAME, or $N for what step N returned.";

/// What a step repeats over, and what it gives to later ones.
#[derive(Clone)]
enum Rows {
    Known(Rc<Vec<Value>>),
    /// The replies to the writes of the step at this position.
    Pending {
        source: usize,
        count: usize,
        properties: Rc<Vec<String>>,
    },
    /// The replies of a write that answers with a list, whose length nobody knows beforehand.
    Unknown,
}

pub struct Planner<'a> {
    context: &'a Context,
    exchange: Exchange,
    /// One for each step so far.
    results: Vec<Rows>,
    writes: usize,
    pub notices: Vec<Notice>,
}

/// A step before its placeholders are filled.
struct Template {
    call: Call,
    body: Value,
    /// With 0 for each placeholder of the path.
    route: Route,
    /// Without `each`, braces are plain text.
    repeats: bool,
}

impl<'a> Planner<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            exchange: Exchange::default(),
            results: Vec::new(),
            writes: 0,
            notices: Vec::new(),
        }
    }

    pub fn plan(&mut self, steps: Vec<Value>) -> Result<Vec<http::Step>, String> {
        let plan = |(step, number)| {
            self.step(step, number)
                .map_err(|why| format!("Nothing was changed. Step {number}: {why}"))
        };
        let steps: Vec<_> = steps
            .into_iter()
            .zip(1..)
            .map(plan)
            .collect::<Result<_, _>>()?;
        if self
            .results
            .iter()
            .all(|rows| matches!(rows, Rows::Known(_)))
        {
            return Err("No step changes anything. To read, use Safeguard_Execute.".into());
        }
        Ok(steps)
    }

    /// A GET is read now, before any write, and leaves a step with no request.
    fn step(&mut self, step: Value, number: usize) -> Result<http::Step, String> {
        let (each, template) = parse(step)?;
        let fields = template::fields(&template.call, &template.body);
        let rows = match each {
            Some(each) => self.rows(each, &fields)?,
            None => Rows::Known(Rc::new(vec![Value::Null])),
        };
        let (source, rows): (_, Vec<_>) = match &rows {
            Rows::Known(rows) => (None, rows.iter().map(Row::Known).collect()),
            Rows::Pending { source, count, properties } if !template.call.is_read() => {
                check_fields(&fields, properties)?;
                (Some(*source as u32), vec![Row::Pending; *count])
            }
            _ => return Err("Its rows are not known before the first write. `$N` takes a GET, or a write that answers with one entity, and a GET cannot follow from a write.".into()),
        };
        if rows.is_empty() {
            self.notices.push(Notice::new(
                "no_rows",
                format!("`each` of step {number} has no rows."),
            ));
        }
        if rows.len() > 1 && fields.is_empty() {
            return Err(format!(
                "It has no {{Field}}, so it would make the same request {} times.",
                rows.len()
            ));
        }
        if template.call.is_read() {
            let found = self.read(&template, &rows)?;
            self.results.push(Rows::Known(Rc::new(found)));
            return Ok(http::Step {
                requests: Vec::new(),
                source: None,
                schema: None,
            });
        }
        self.writes += rows.len();
        if self.writes > MAX_WRITES {
            return Err(format!(
                "With it the plan has {} writes, and the limit is {MAX_WRITES}. Split it.",
                self.writes
            ));
        }
        let operation = template.route.operation.as_ref();
        self.results.push(
            match operation.is_some_and(|operation| operation.returns_list) {
                true => Rows::Unknown,
                false => Rows::Pending {
                    source: number - 1,
                    count: rows.len(),
                    properties: Rc::new(template.route.properties()),
                },
            },
        );
        let mut body_type = operation.and_then(BodyType::of);
        let mut requests = Vec::with_capacity(rows.len());
        for (position, row) in rows.into_iter().enumerate() {
            let request = self.request(&template, body_type.as_mut(), row, position == 0);
            requests.push(request.map_err(|why| in_row(&template, position, &why))?);
        }
        if operation.is_none() && template.call.body.is_some() {
            self.notices.push(Notice::new(
                "schema_not_checked",
                format!(
                    "The catalog lacks the operation of step {number}, so its body was not checked."
                ),
            ));
        }
        let schema = body_type
            .as_mut()
            .and_then(|body_type| read_only::schema(&template.call, body_type));
        Ok(http::Step {
            requests,
            source,
            schema,
        })
    }

    fn rows(&mut self, each: Value, fields: &[String]) -> Result<Rows, String> {
        let json = match each {
            Value::Array(rows) => return Ok(Rows::Known(Rc::new(rows))),
            Value::String(text) => {
                let text = text.trim();
                if let Some(number) = text.strip_prefix('$') {
                    let earlier = number
                        .parse::<usize>()
                        .ok()
                        .and_then(|number| self.results.get(number.checked_sub(1)?));
                    return earlier
                        .cloned()
                        .ok_or_else(|| format!("{text} is no earlier step. They count from $1."));
                }
                self.rows_as_json(text, fields)?
            }
            _ => return Err(EACH.into()),
        };
        rows_in(&json).map(|rows| Rows::Known(Rc::new(rows)))
    }

    fn rows_as_json(&mut self, each: &str, fields: &[String]) -> Result<String, String> {
        if let Some(name) = each.strip_prefix("file:") {
            let file = self
                .context
                .files
                .rows
                .iter()
                .find(|(own, _)| own == name.trim());
            return file
                .map(|(_, json)| json.clone())
                .ok_or_else(|| no_folder("each"));
        }
        if each.starts_with('[') {
            return Ok(each.to_owned());
        }
        if !each.starts_with('/') && !each.starts_with("v4/") {
            return Err(EACH.into());
        }
        let mut call = list::call_of(each)?;
        // Whole entities would take many times the memory.
        let route = Route::of(&call)?;
        let known = route.properties();
        let are_known = fields
            .iter()
            .all(|field| known.iter().any(|own| own.eq_ignore_ascii_case(field)));
        if are_known
            && !fields.is_empty()
            && route.takes("fields") == Some(true)
            && query::get(&call.query, "fields").is_none()
        {
            query::set(&mut call.query, "fields", fields.join(","));
        }
        self.read_whole(call)
            .map_err(|why| format!("The list of `each` was not read. {why}"))
    }

    fn read(&mut self, template: &Template, rows: &[Row<'_>]) -> Result<Vec<Value>, String> {
        let mut found = Vec::new();
        for (position, row) in rows.iter().enumerate() {
            let json = target(template, *row).and_then(|call| self.read_whole(call));
            let more = json
                .and_then(|json| rows_in(&json))
                .map_err(|why| in_row(template, position, &why))?;
            // A name that a look-up does not find would otherwise drop out of the plan unseen.
            if more.is_empty()
                && template
                    .call
                    .query
                    .iter()
                    .any(|(_, value)| template.repeats && template::has_field(value))
            {
                return Err(in_row(
                    template,
                    position,
                    "The look-up found nothing. Mend the row, or leave it out.",
                ));
            }
            found.extend(more);
            if found.len() > MAX_WRITES {
                return Err(format!(
                    "It reads more than {MAX_WRITES} rows, which is the limit."
                ));
            }
        }
        Ok(found)
    }

    fn read_whole(&mut self, call: Call) -> Result<String, String> {
        let mut notices = Vec::new();
        let json = list::read_whole(
            call,
            Some(MAX_WRITES),
            self.context.now_ms,
            &mut self.exchange,
            &mut notices,
        )?;
        notices.retain(|new| self.notices.iter().all(|old| old.message != new.message));
        self.notices.extend(notices);
        Ok(json)
    }

    fn request(
        &mut self,
        template: &Template,
        body_type: Option<&mut BodyType>,
        row: Row<'_>,
        is_first: bool,
    ) -> Result<http::Request, String> {
        let mut call = target(template, row)?;
        let mut filled = if template.repeats {
            row.fill_value(&template.body)?
        } else {
            template.body.clone()
        };
        let route = &template.route;
        let (Some(body_type), Some(operation)) = (body_type, &route.operation) else {
            call.body = call.body.and(Some(filled.to_string()));
            if is_first && !matches!(row, Row::Pending) {
                let problems = body::check(&mut call, route)?.problems;
                body::unknown_names(&call, route, &problems, &mut self.exchange)
                    .map_err(Stop::text)?
                    .map_or(Ok(()), Err)?;
            }
            return Ok(route.request(&call, call.query.clone()));
        };
        typing::convert(body_type, body_type.root, &mut filled);
        if call.body_was_quoted && !body_type.is_text() {
            return Err("`body` is not JSON; Safeguard_Schema shows an example.".into());
        }
        call.body = call.body.and(Some(filled.to_string()));
        read_only::check_create(&call, &filled, body_type)?;
        let extent = body::extent(&call, operation, body_type);
        let absent = Value::Object(Map::new());
        let checked = if call.body.is_none() && !body_type.is_text() {
            &absent
        } else {
            &filled
        };
        let mut problems = body_check::check(body_type, checked, extent);
        // The type of what the gate will fill in is not known yet.
        let is_pending = |path: &str| {
            let pointer = format!(".{path}")
                .replace('[', ".")
                .replace(']', "")
                .replace("..", ".")
                .replace('.', "/");
            filled
                .pointer(&pointer)
                .and_then(Value::as_str)
                .is_some_and(|text| text.contains(MARK))
        };
        problems.retain(|problem| {
            problem.kind == ProblemKind::UnknownName || !is_pending(&problem.path)
        });
        if !problems.is_empty() {
            return Err(format!(
                "Problems in the body:{}\nSafeguard_Schema lists the properties.",
                body::listed(&problems)
            ));
        }
        Ok(route.request(&call, call.query.clone()))
    }
}

/// With its `each`, if it has one.
fn parse(step: Value) -> Result<(Option<Value>, Template), String> {
    let Value::Object(mut members) = step else {
        return Err("A step is an object with `method` and `path`.".into());
    };
    let given = Arguments::from(members.clone());
    if let unknown @ [_, ..] = &given.unknown(&PARTS)[..] {
        return Err(format!(
            "A step has no {}. It takes {}.",
            unknown.join(", "),
            PARTS.join(", ")
        ));
    }
    let each = given.value("each").cloned();
    members.retain(|name, _| !name.eq_ignore_ascii_case("each"));
    let arguments = Arguments::from(members);
    let call = match each {
        Some(_) => Call::read_template(&arguments).map_err(|why| {
            match why.starts_with("`body` is not JSON") {
                true => {
                    format!(r#"{why} A placeholder stands in quotes too, as in {{"Id":"{{Id}}"}}."#)
                }
                false => why,
            }
        })?,
        None => Call::read(&arguments)?,
    };
    let mut sample = call.clone();
    for segment in sample
        .path
        .iter_mut()
        .filter(|segment| each.is_some() && template::has_field(segment))
    {
        "0".clone_into(segment);
    }
    let route = Route::of(&sample)?;
    if !call.is_read() {
        options::check(&sample, &route, &arguments, Vec::new)?;
    }
    if route
        .operation
        .as_ref()
        .is_some_and(|operation| matches!(operation.takes, Upload::Binary))
    {
        return Err(
            "This operation takes a file. Upload it with `bodyFile` of Safeguard_Execute.".into(),
        );
    }
    if call.method == Method::Patch && call.body.is_none() {
        return Err("PATCH needs a `body`.".into());
    }
    let template = Template {
        body: call.parsed_body(),
        call,
        route,
        repeats: each.is_some(),
    };
    Ok((each, template))
}

/// The step's path and query for one row. A value must not lead to another operation.
fn target(template: &Template, row: Row<'_>) -> Result<Call, String> {
    if !template.repeats {
        return Ok(template.call.clone());
    }
    let call = row.fill_target(&template.call)?;
    let mut filled = call.path.iter().zip(&template.call.path).enumerate();
    let is_text = |segment: &String| segment.parse::<i64>().is_err() && !segment.contains(MARK);
    let Some((position, (_, placeholder))) =
        filled.find(|(_, (segment, written))| segment != written && is_text(segment))
    else {
        return Ok(call);
    };
    let operation = template.route.operation.as_ref();
    let takes_text = operation.is_some_and(|operation| {
        let name = operation
            .template
            .split('/')
            .nth(position + 2)
            .unwrap_or_default()
            .trim_matches(['{', '}']);
        operation
            .parameters
            .iter()
            .any(|parameter| parameter.name == name && parameter.kind != "integer")
    });
    let id = |route: &Route| route.operation.as_ref().map(|operation| operation.id);
    if takes_text && id(&Route::of(&call)?) == id(&template.route) {
        return Ok(call);
    }
    Err(format!(
        "{placeholder} in the path must be an id. Look names up first, with a GET step."
    ))
}

fn check_fields(fields: &[String], known: &[String]) -> Result<(), String> {
    let is_unknown = |field: &&String| {
        !known.is_empty() && !known.iter().any(|own| own.eq_ignore_ascii_case(field))
    };
    match fields.iter().find(is_unknown) {
        None => Ok(()),
        Some(field) => {
            let near = hints::similar(field, known).join(", ");
            let guess = if near.is_empty() {
                near
            } else {
                format!(" Did you mean {near}?")
            };
            Err(format!(
                "What the earlier step returns has no {{{field}}}.{guess}"
            ))
        }
    }
}

fn rows_in(json: &str) -> Result<Vec<Value>, String> {
    match serde_json::from_str(json).map_err(|error| format!("The rows are not JSON: {error}."))? {
        Value::Array(rows) => Ok(rows),
        one @ Value::Object(_) => Ok(vec![one]),
        _ => Err("The reply holds no rows.".into()),
    }
}

fn in_row(template: &Template, position: usize, why: &str) -> String {
    if template.repeats {
        format!("Row {}: {why}", position + 1)
    } else {
        why.to_owned()
    }
}
