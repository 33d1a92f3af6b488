#!/bin/sh
# Installs what is missing, from the package manager at hand.
#
#   scripts/install.sh            PostgreSQL and RabbitMQ
#   scripts/install.sh TOOL...    golangci-lint, docker-compose, mailpit, promtool, chromium
#   scripts/install.sh --bin      prints the directory that tools are linked into
#
# micromamba, mamba and conda come first, as they need no root. Homebrew comes
# before apt-get, whose servers may be too old.
set -eu
umask 022 # under root, PostgreSQL runs as another user, who must read its files

# internal/devstack looks for the servers in the same places.
system=/opt/purchased
prefix=${XDG_DATA_HOME:-$HOME/.local/share}/purchased
sudo=sudo
if [ "$(id -u)" = 0 ]; then prefix=$system sudo=; fi
PATH=$prefix/bin:$PATH

say() { echo "install.sh: $*" >&2; }
fail() { say "$*" && exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }

brew_prefixes=${HOMEBREW_PREFIX:-/opt/homebrew /usr/local /home/linuxbrew/.linuxbrew}

postgres_version() { "$1" --version; }
rabbitmq_version() { basename "$(dirname "$(realpath "$1")")"/../plugins/rabbit_common-*; }

# usable PRODUCT OLDEST VERSION_FUNCTION PROGRAM... says in $lack why none is.
usable() {
	product=$1 oldest=$2 version_of=$3 && shift 3
	lack="$product is not installed"
	for program in "$@"; do
		[ -f "$program" ] || continue
		version=$($version_of "$program" | grep -oE '[0-9]+(\.[0-9]+)?' | head -n 1)
		printf '%s\n' "$oldest" "${version:-$oldest}" | sort -c -t . -k 1,1n -k 2,2n 2>/dev/null && return
		lack="$product $version at $program is too old, as $oldest or later is needed"
	done
	return 1
}

have_postgres() {
	[ -z "${PURCHASED_POSTGRES_BIN:-}" ] || return 0
	set -- "$prefix/servers/bin/postgres" "$system/servers/bin/postgres" "$(command -v postgres)" /usr/lib/postgresql/*/bin/postgres
	for brewed in $brew_prefixes; do set -- "$@" "$brewed"/opt/postgresql*/bin/postgres; done
	usable PostgreSQL 15 postgres_version "$@"
}

# rabbitmq-env is only beside the real server, not beside a wrapper such as Debian's.
have_rabbitmq() {
	[ -z "${PURCHASED_RABBITMQ_BIN:-}" ] || return 0
	set -- "$prefix/servers/lib/rabbitmq/sbin/rabbitmq-env" "$system/servers/lib/rabbitmq/sbin/rabbitmq-env" /usr/lib/rabbitmq/bin/rabbitmq-env
	if have rabbitmq-server; then set -- "$@" "$(dirname "$(realpath "$(command -v rabbitmq-server)")")/rabbitmq-env"; fi
	for brewed in $brew_prefixes; do set -- "$@" "$brewed"/opt/rabbitmq/*bin/rabbitmq-env; done
	usable RabbitMQ 3.10 rabbitmq_version "$@"
}

conda_create() {
	target=$1 && shift
	say "installing $* from conda-forge into $target"
	rm -rf "$target" # what an interrupted run left
	"$conda" create --yes --quiet --prefix "$target" --override-channels --channel conda-forge "$@" >&2
}

# Debian starts a server as it installs it, and RabbitMQ listens on every
# interface. policy-rc.d is Debian's way to say no to that.
apt_install() (
	[ -z "$sudo" ] || have sudo ||
		fail "$* is needed, and apt-get needs root: have an administrator run this script, or install micromamba, which needs no root"
	say "installing $* with apt-get, without starting system services"
	policy=/usr/sbin/policy-rc.d
	if [ ! -e $policy ]; then
		trap '$sudo rm -f $policy' EXIT
		trap 'exit 1' INT TERM
		printf '#!/bin/sh\nexit 101\n' | $sudo tee $policy >/dev/null
		$sudo chmod 755 $policy
	fi
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@" >&2
)

apt_install_server() {
	services=$1
	if [ "$1" = rabbitmq-server ] && ! have epmd; then services="$1 epmd.socket epmd.service"; fi
	apt_install "$1"
	for service in $services; do # keep them from starting at the next boot
		if [ -d /run/systemd/system ]; then
			$sudo systemctl disable --now "$service"
		elif [ -e "/etc/init.d/$service" ]; then
			$sudo update-rc.d "$service" disable
		fi
	done
}

brew_install() {
	say "installing $* with Homebrew"
	brew install "$@" >&2
}

install_servers() {
	if have_postgres && have_rabbitmq; then return; fi
	if [ -n "$conda" ]; then
		conda_create "$prefix/servers" postgresql=18 rabbitmq-server=4.2
	elif have brew; then
		have_postgres || brew_install postgresql@18
		have_rabbitmq || brew_install rabbitmq
	elif have apt-get; then
		have_postgres || apt_install_server postgresql
		have_rabbitmq || apt_install_server rabbitmq-server
	fi
	have_postgres && have_rabbitmq || fail "$lack: install a recent one, or install micromamba and run this again"
}

link_tool() {
	[ -x "$1" ] || fail "the package did not bring $1"
	mkdir -p "$prefix/bin"
	ln -sf "$1" "$prefix/bin/"
}

# install_tool PROGRAM CONDA_PACKAGE
install_tool() {
	if have "$1"; then return; fi
	if [ -n "$conda" ]; then
		conda_create "$prefix/tools/$1" "$2"
		link_tool "$prefix/tools/$1/bin/$1"
	elif have brew; then
		brew_install "$1"
	else
		fail "$1 is needed: install it, or one of micromamba, mamba, conda and brew"
	fi
}

# conda-forge's Prometheus comes without promtool. Debian's is only unpacked,
# as installing it would add a system service.
install_promtool() {
	if have promtool; then
		return
	elif have apt-get; then
		target=$prefix/tools/promtool
		say "unpacking the prometheus package from apt-get into $target"
		rm -rf "$target" && mkdir -p "$target"
		$sudo apt-get update -qq
		(cd "$target" && apt-get download -qq prometheus && dpkg-deb --extract ./*.deb . && rm ./*.deb)
		# Newer releases have a package of its own for it.
		if [ -x "$target/usr/bin/promtool" ]; then link_tool "$target/usr/bin/promtool"; else apt_install promtool; fi
	elif have brew; then
		brew_install prometheus
	else
		fail "promtool is needed: install Prometheus, and put it on PATH"
	fi
}

install_chromium() {
	if have chromium; then
		return
	elif have apt-get; then
		apt_install chromium
	elif have brew; then
		brew_install --cask chromium
	else
		fail "chromium is needed: install it, and put it on PATH"
	fi
}

conda=
for manager in conda mamba micromamba; do
	if have $manager; then conda=$manager; fi
done

[ $# -gt 0 ] || install_servers
for name in "$@"; do
	case $name in
	--bin) echo "$prefix/bin" ;;
	golangci-lint) install_tool golangci-lint golangci-lint=2.12 ;;
	docker-compose) install_tool docker-compose docker-compose ;;
	mailpit) install_tool mailpit mailpit ;;
	promtool | prometheus) install_promtool ;;
	chromium) install_chromium ;;
	*) fail "unknown tool $name: choose from golangci-lint, docker-compose, mailpit, promtool and chromium" ;;
	esac
done
