# Writes each loop of some AArch64 code to a file in `folder`, for llvm-mca, and prints that file and the rows of a pass.
#
# With `name` set, the input is rustc's assembly, and the loop is in that function, which stores `row_bytes` a row. Otherwise it
# is the output of `dynadat disasm --batch`.

function hex(text,    place, value) {
    for (place = 1; place <= length(text); place++) value = 16 * value + index("0123456789abcdef", substr(text, place, 1)) - 1
    return value
}

function stored(line,    words) {
    if (line !~ /^st/ || line ~ /\[sp/) return 0
    if (line ~ /^st[1-4]/) return 16 * gsub(/v[0-9]+\./, "", line)
    split(line, words, /[ \t]+/)
    return (words[1] == "stp" ? 2 : 1) * (words[2] ~ /^q/ ? 16 : words[2] ~ /^[ws]/ ? 4 : 8)
}

# The loop is the lines from `first` on. Its closing branch is this line.
function write_loop(first,    file, place, bytes) {
    file = folder "/" ++loops ".s"
    print "top:" >file
    for (place = first; place < count; place++) {
        print lines[place] >file
        bytes += stored(lines[place])
    }
    print "b.ne top" >file
    close(file)
    print file, name ? bytes / row_bytes : rows
}

name && $0 == name ":" { inside = 1 }
name && /^\.Lfunc_end/ { inside = 0 }
inside && /^\.LBB/ { starts[substr($1, 1, length($1) - 1)] = count + 1 }
inside && /^\t[a-z]/ {
    lines[++count] = substr($0, 2)
    if ($NF in starts) write_loop(starts[$NF])
}

!name && /^batch/ { rows = $3 == "rows" ? $2 : 1 }
!name && /^ +[0-9a-f]+  [a-z]/ {
    sub(/^ +[0-9a-f]+  /, "")
    lines[++count] = $0
    if ($NF ~ /^\$-0x/) write_loop(count - hex(substr($NF, 5)) / 4)
}
