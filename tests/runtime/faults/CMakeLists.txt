# A program of its own, as it takes over `new` and thaw::impl::HostAllocator; see allocations.cc.
thaw_tests(faults thaw_wiring)
target_link_options(faults_test PRIVATE LINKER:--wrap=_ZN4thaw4impl13HostAllocatorEv)
