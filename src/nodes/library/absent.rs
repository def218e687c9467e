//! Names that are no node in this build, and why.

use super::adapters;
use crate::diagnostic::lacking;

/// The nodes of each Cargo feature, but for the adapters. A build that lacks one has no declaration to ask.
const OF_FEATURES: [(&str, &str); 8] = [
    ("data-files", "csv_field csv_row csv_row_count file_line_at jsonl_field jsonl_row jsonl_row_count"),
    ("digests", "md5 sha256"),
    (
        "draws",
        "__draw_key __draw_row __draw_word __listed_i64 draw.binomial draw.bytes draw.chance draw.choice draw.date \
         draw.decimal draw.exponential draw.float draw.int draw.lognormal draw.normal draw.pareto draw.pattern draw.poisson \
         draw.text draw.timestamp draw.unique draw.uuid draw.vector draw.weighted draw.zipf",
    ),
    (
        "fake",
        "country_codes country_names fake.company fake.email fake.first_name fake.ipv4 fake.last_name fake.phone \
         fake.place fake.street fake.user_agent first_names first_names_male full_names nationalities state_codes",
    ),
    (
        "json",
        "__json_scalar body_column_i32 json_array json_field json_merge json_object json_to_str json_to_str_pretty \
         json_with str_to_json str_to_vec_f32 str_to_vec_f64 str_to_vec_i32 str_to_vec_i64 to_json",
    ),
    ("regex", "matches pattern_match regex_extract regex_match regex_replace"),
    (
        "sql",
        "__logical_add __logical_as __logical_comparable __logical_div __logical_float __logical_mod __logical_mul \
         __logical_range __logical_read __logical_round __logical_sub __logical_text ascii btrim chr contains date day days \
         ends_with hour hours left length lpad ltrim minute minutes month octet_length position repeat reverse right rpad \
         rtrim second seconds split_part starts_with strpos substr substring timestamp trim weekday year",
    ),
    ("tables", "__fold_f64 __fold_i64 __fold_str __fold_u64 __in_row __last_row __row_count __row_of __row_up_to"),
];

fn feature_of(name: &str) -> Option<&'static str> {
    let listed = OF_FEATURES.iter().find(|(_, names)| names.split(' ').any(|listed| listed == name));
    listed.map(|&(feature, _)| feature).or(adapters::needs_json(name).then_some("json"))
}

/// Whether this build leaves out a function of that name which Polydat lacks too, and which a module may therefore hide.
pub(crate) fn lacks_sql_function(name: &str) -> bool {
    !cfg!(feature = "sql") && feature_of(name) == Some("sql")
}

/// Why a node that Polydat or another build has cannot be called here.
pub(in crate::nodes) fn refusal(name: &str) -> Option<String> {
    match name {
        "euler_circuit" => Some(
            "`euler_circuit` repeats values and ignores its stream; use `cycle_walk(position, range, seed, stream)`"
                .into(),
        ),
        "tile_render" => Some("`tile_render` is internal to Polydat; declare a `tile` instead".into()),
        _ => feature_of(name).map(|feature| lacking(&format!("`{name}`"), feature)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_list_of_features_is_what_the_nodes_declare() {
        let registry = crate::nodes::Registry::default();
        let nodes = registry.nodes().into_iter().filter(|node| super::feature_of(node.name()) != node.feature);
        assert_eq!(nodes.map(|node| node.name()).collect::<Vec<_>>().join(" "), "");
    }
}
