#!/usr/bin/env bash
# Put `nextflow` into the virtual environment $1: the one on PATH if it is new enough, else the engine
# assembled from its jars where Maven is present, else the official launcher.
set -euo pipefail
venv=$(cd "$1" && pwd)
target=$venv/bin/nextflow
rm -f "$target"

if ! command -v java >/dev/null; then
    echo "Nextflow needs Java 17 or newer, and there is no 'java' on PATH. Install it and run make again." >&2
    exit 1
fi

if existing=$(command -v nextflow); then
    version=$("$existing" -v 2>/dev/null | sed -nE 's/.*version ([0-9]+)\.([0-9]+).*/\1\2/p') || true
    if [ "${version:-0}" -ge 2404 ]; then
        ln -s "$existing" "$target"
        exit
    fi
fi

if ! command -v mvn >/dev/null; then
    "$venv/bin/python" -m pip install --quiet --force-reinstall nextflow
    "$target" -v
    exit
fi

jars=$venv/share/nextflow
rm -rf "$jars"
mvn --quiet --batch-mode -f "$(dirname "$0")/nextflow-pom.xml" dependency:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$jars"

opens=$(printf -- '--add-opens=java.base/%s=ALL-UNNAMED ' java.lang java.io java.nio java.net java.util \
    java.util.regex java.util.concurrent.{locks,atomic} java.nio.file.spi sun.nio.{ch,fs} \
    sun.net.www.protocol.{http,https,ftp,file} jdk.internal.{misc,vm})
cat >"$target" <<LAUNCHER
#!/usr/bin/env bash
export NXF_HOME=\${NXF_HOME:-\$HOME/.nextflow} NXF_DISABLE_CHECK_LATEST=true NXF_CLI="nextflow \$*"
exec java -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 $opens \${NXF_OPTS:-} \\
    -cp $(printf %q "$jars")'/*' nextflow.cli.Launcher "\$@"
LAUNCHER
chmod +x "$target"
