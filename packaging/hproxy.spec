# packaging/package defines hproxy_version, from CMakeLists.txt.

# The RPATH is wanted: the agent starts under users' rc files, whose library paths often hold another OpenSSL.
%global __brp_check_rpaths %{nil}
# Examples need nothing installed, and no other package may use the modules.
%global __requires_exclude_from ^%{_datadir}/
%global __provides_exclude_from ^%{_prefix}/libexec/

Name: hproxy
Version: %{hproxy_version}
Release: 1%{?dist}
Summary: An ssh replacement for parallel launchers
License: LicenseRef-Not-Yet-Chosen
Source0: %{name}-%{version}.tar.gz

BuildRequires: gcc make gawk cmake >= 3.18 protobuf-c-compiler
BuildRequires: pkgconfig(libprotobuf-c) pkgconfig(libevent_core) pkgconfig(libssl) pkgconfig(libssh2)
BuildRequires: pkgconfig(jansson) pkgconfig(hwloc) >= 2.1 pkgconfig(ncursesw)
BuildRequires: pkgconfig(libibverbs) pkgconfig(librdmacm)
Requires: openssh-clients
Suggests: %{name}-rdma

%description
hproxy starts commands on other hosts through a tree of per-user agents,
exactly once or with a reason. MPI launchers and other tools call it as they
would call ssh. It uses your ssh keys and configuration, and needs no set-up.

%package rdma
Summary: RDMA support for hproxy
Requires: %{name}%{?_isa} = %{version}-%{release}

%description rdma
With this package, hproxy's agents link up over InfiniBand and RoCE.
Without it they use TCP.

%prep
%setup -q

%build
CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}" cmake -S . -B obj -DCMAKE_INSTALL_PREFIX=%{_prefix}
cmake --build obj %{?_smp_mflags}

%install
for component in main rdma; do
    DESTDIR=%{buildroot} cmake --install obj --component $component
    grep /libexec/ obj/install_manifest_$component.txt >$component.files
done
rm -r %{buildroot}%{_datadir}/modulefiles

%files -f main.files
%dir %{_prefix}/libexec/hproxy
%{_bindir}/hproxy*
%{_prefix}/lib/systemd/system/hproxy-agent@.service
%{_datadir}/systemd/user/hproxy-agent.service
%{_datadir}/bash-completion/completions/hproxy
%{_datadir}/zsh/site-functions/_hproxy
%{_mandir}/man?/hproxy*
%doc %{_datadir}/doc/hproxy

%files rdma -f rdma.files
