# Prints each rule that the output of `tenon plan -o json` breaks, and then exits with 1.
#
#   jq -r --argjson max_nodes 10 --argjson max_dollars 5 -f gate.jq preview.json

[
  # An unknown figure is null, and passes no rule.
  (.unknown // empty | "The cluster could not be read: \(.)"),
  (.pools[] | .name as $pool | (.hangs // [])[], (.atRisk // [])[] | "Pool \($pool): \(.)"),
  (
    .total
    | if .replace == null or .consolidate == null then "It is unknown how many nodes would be replaced."
      elif .replace + .consolidate > $max_nodes then "\(.replace + .consolidate) nodes would be replaced, and \($max_nodes) may be."
      else empty
      end
  ),
  (
    .total
    | if .costPerHourBefore == null or .costPerHourSettled == null then "It is unknown what the fleet would cost."
      elif .costPerHourSettled - .costPerHourBefore > $max_dollars then
        "The cost would go from $\(.costPerHourBefore) to $\(.costPerHourSettled) an hour, and may rise by $\($max_dollars)."
      else empty
      end
  )
]
| if length == 0 then "The plan passes." else join("\n") + "\n" | halt_error(1) end
