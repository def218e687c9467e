# Reads `function.case count` lines, and fails unless each ratio of two counts is in its range.

{ counts[$1] = $2 }

function check(top, bottom, least, most,    ratio, holds) {
    ratio = counts[bottom] ? counts[top] / counts[bottom] : 0
    holds = ratio > least && (!most || ratio <= most)
    printf "%-6s %-22s / %-22s = %6.2f, above %s%s\n", holds ? "ok" : "FAILED", top, bottom, ratio, least,
        most ? " and at most " most : ""
    failed += !holds
}

END {
    workloads = split("routing sensors sparse keys document", workload)
    rungs = split("interpreter closures pull row", ladder)
    for (w = 1; w <= workloads; w++) {
        for (r = 1; r < rungs; r++)
            check(ladder[r] "." workload[w], ladder[r + 1] "." workload[w], 1)
        check("lower." workload[w], "load." workload[w], 3)
    }
    check("lower_chain.large", "load_chain.large", 3)
    # The large chain is ten times the small one.
    measures = split("compile lower load", measure)
    for (m = 1; m <= measures; m++)
        check(measure[m] "_chain.large", measure[m] "_chain.small", 1, 12)
    shapes = split("volatile_chain shared_chain choice_chain else_if_chain cursors interval_seq membership library_calls", shape)
    for (s = 1; s <= shapes; s++)
        check(shape[s] ".large", shape[s] ".small", 1, 12)
    check("predicate.arithmetic", "predicate.comparison", 0, 2)
    exit failed > 0
}
