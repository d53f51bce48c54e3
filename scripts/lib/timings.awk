# Prints gpu-check's tables: awk -v size=ELEMENTS -f timings.awk docs/performance.md timings.tsv
#
# The page has the estimates, for 2^27 elements a GPU. The other file has lines of a row, who ran
# it, and the seconds.
BEGIN {
    FS = "\t"
    PEER_COUNT = split("CUB CuPy PyTorch", peers, " ")
    unit["s"] = 1
    unit["ms"] = 1e-3
    unit["µs"] = 1e-6
}

FILENAME == ARGV[1] {
    if (/^<!-- (end of )?estimates -->/)
        is_estimate = !is_estimate
    if (is_estimate && split($0, cells, / \| /) > 2 && split(cells[2], words, /,? /) > 1) {
        gsub(/,/, "", words[1])
        estimate[substr(cells[1], 3)] = words[1] * unit[words[2]] * size / 2 ^ 27
    }
    next
}

$3 > 0 {
    seconds[$1, $2] = $3
    if ($2 == "Cleave")
        rows[++row_count] = $1
    else if ($2 ~ /^Cleave, /)
        spread = $2
}

function ms(time) { return time > 0 ? sprintf("%.3f", time * 1e3) : "-" }
function ratio(above, below) { return above > 0 ? sprintf("%.2f", above / below) : "-" }

function print_row(row,    ours, i, theirs) {
    ours = seconds[row, "Cleave"]
    printf "%-30s %9s %9s %7s", row, ms(ours), ms(estimate[row]), ratio(estimate[row], ours)
    for (i = 1; i <= PEER_COUNT; i++) {
        theirs = seconds[row, peers[i]]
        printf " %9s %6s", ms(theirs), ratio(theirs, ours)
        if (theirs > 0 && peers[i] != "CUB") {
            compared++
            if (theirs < ours)
                behind = behind "\n  " row ", " peers[i]
        }
    }
    printf "\n"
}

function print_spread(    gpus, i, row, time) {
    gpus = substr(spread, length("Cleave, ") + 1) + 0
    printf "\n%-30s %9s %9s %9s\n", spread, "ms", "estimate", "speed-up"
    for (i = 1; i <= row_count; i++) {
        row = rows[i]
        if ((time = seconds[row, spread]) > 0)
            printf "%-30s %9s %9s %9s\n", row, ms(time), ms(estimate[row ", " gpus " peers"]),
                   ratio(gpus * seconds[row, "Cleave"], time)
    }
}

function print_goals(    copy, sum) {
    copy = seconds["copy/float64", "CUB"]
    sum = seconds["sum/float64", "Cleave"]
    if (copy > 0 && sum > 0)
        printf "\nThe sum runs at %.0f%% of the copy bandwidth, which counts reads and writes" \
               " (goal 90%%).\n", 100 * copy / 2 / sum
    if (compared)
        print "Rows behind CuPy or PyTorch (goal none):" (behind ? behind : " none")
}

END {
    printf "Milliseconds for %.0f elements a GPU. The estimates are for an H100.\n", size
    print "Each ratio is the time before it over Cleave's, so above 1 Cleave is ahead."
    printf "%-30s %9s %9s %7s", "", "Cleave", "estimate", ""
    for (i = 1; i <= PEER_COUNT; i++)
        printf " %9s %6s", peers[i], ""
    printf "\n"
    for (r = 1; r <= row_count; r++)
        print_row(rows[r])
    if (spread)
        print_spread()
    print_goals()
}
