#pragma once

#include <boost/intrusive/list.hpp>

namespace rdmatgt {

// Derive from ListHook to be in one List at a time, with no allocation. An element leaves its list
// when it dies. A tag tells apart several hooks of one class.
template <class Tag = void>
using ListHook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Tag = void>
using List = boost::intrusive::list<T, boost::intrusive::base_hook<ListHook<Tag>>,
                                    boost::intrusive::constant_time_size<false>>;

}  // namespace rdmatgt
