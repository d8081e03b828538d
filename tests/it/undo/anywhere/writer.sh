#!/bin/bash
# Writes in the directories $PLACES by turns, from turn $TURN until a line comes through /dev/stop.
# Then it prints the number of the next turn.
set -eu
read -ra directories <<<"$PLACES"
exec 3<>/dev/stop
echo ready
while :; do
    place=${directories[TURN % ${#directories[@]}]}
    echo "$TURN" >>"${place}w-log"
    echo "$TURN" >"${place}w-$TURN"
    ((TURN % 4 != 3)) || mv "${place}w-$TURN" "${place}w-latest"
    ((TURN += 1))
    # `read -t` can lose a line that comes as its time runs out, so it only pauses.
    read -rt 0.002 <>/dev/pause || true
    ! read -rt 0 -u 3 || break
done
echo "$TURN"
