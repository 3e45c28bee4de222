# Runs before a task, outside its container: wait for a free card, and hold its lock until the task ends.
cards=${CUDA_VISIBLE_DEVICES:-$(nvidia-smi --query-gpu=index --format=csv,noheader 2>/dev/null || true)}
if [ -z "$cards" ]; then
    echo '-profile gpu: nvidia-smi lists no GPU. Name the cards in CUDA_VISIBLE_DEVICES, or leave this profile out.' | tee .command.err >&2
    exit 69
fi
claimed=
until [ -n "$claimed" ]; do
    for card in ${cards//,/ }; do
        lock=/tmp/histosignal-gpu-${card//[^A-Za-z0-9]/_}.lock
        [ -e "$lock" ] || (umask 022 && : >>"$lock")
        exec 9<"$lock"
        if flock --nonblock 9; then
            claimed=$card
            break
        fi
    done
    [ -n "$claimed" ] || sleep 2
done
export CUDA_VISIBLE_DEVICES=$claimed
