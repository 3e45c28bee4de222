#!/usr/bin/env bash
# Print the path of a `nextflow`: the one on PATH if it is new enough, else $1/bin/nextflow. If that is absent it is
# installed: the engine assembled from its jars where Maven is present, else the official launcher.
set -euo pipefail
exec 3>&1 1>&2

if ! command -v java >/dev/null; then
    echo "Nextflow needs Java 17 or newer, and there is no 'java' on PATH. Install it and run this again."
    exit 1
fi

if existing=$(command -v nextflow); then
    version=$("$existing" -v 2>/dev/null | sed -nE 's/.*version ([0-9]+)\.([0-9]+).*/\1\2/p') || true
    if [ "${version:-0}" -ge 2404 ]; then
        echo "$existing" >&3
        exit
    fi
fi

mkdir -p "$1/bin"
home=$(cd "$1" && pwd)
target=$home/bin/nextflow
share=$home/share/nextflow

launcher() {
    python3 -m pip install --quiet --target "$share" nextflow==25.4.4 >&2
    echo "NXF_VER=\${NXF_VER:-25.04.4} PYTHONPATH=$(printf %q "$share") exec $(printf %q "$share")/bin/nextflow \"\$@\""
}

engine() {
    mvn --quiet --batch-mode -f "$(dirname "$0")/nextflow-pom.xml" dependency:copy-dependencies \
        -DincludeScope=runtime -DoutputDirectory="$share" >&2
    opens=$(printf -- '--add-opens=java.base/%s=ALL-UNNAMED ' java.lang java.io java.nio java.net java.util \
        java.util.regex java.util.concurrent.{locks,atomic} java.nio.file.spi sun.nio.{ch,fs} \
        sun.net.www.protocol.{http,https,ftp,file} jdk.internal.{misc,vm})
    cat <<LAUNCHER
export NXF_HOME=\${NXF_HOME:-\$HOME/.nextflow} NXF_DISABLE_CHECK_LATEST=true NXF_CLI="nextflow \$*"
classes=\${HISTOSIGNAL_CLASSES:-SharedArchiveFile}=$(printf %q "$share/classes.jsa")
exec java -Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xlog:disable "-XX:\$classes" $opens \${NXF_OPTS:-} \\
    -cp $(printf %q "$share")'/*' nextflow.cli.Launcher "\$@"
LAUNCHER
}

if [ ! -x "$target" ]; then
    echo "Installing Nextflow into $home"
    rm -rf "$share"
    {
        echo '#!/usr/bin/env bash'
        if command -v mvn >/dev/null; then engine; else launcher; fi
    } >"$target.partial"
    chmod +x "$target.partial"
    # Java keeps the classes that this loads, and every later run starts a quarter sooner. It works without them too.
    if command -v mvn >/dev/null; then
        pipeline=$(cd "$(dirname "$0")/.." && pwd)
        scratch=$(mktemp -d)
        (cd "$scratch" && HISTOSIGNAL_CLASSES=ArchiveClassesAtExit NXF_SYNTAX_PARSER=v2 \
            "$target.partial" run "$pipeline" -profile test -preview >/dev/null) || true
        rm -rf "$scratch"
    fi
    mv "$target.partial" "$target"
fi
echo "$target" >&3
